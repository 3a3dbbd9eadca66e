"""The folder in which a model that was trained outside a project is saved."""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

from wordknit import store
from wordknit.errors import ProjectError, reporting_damage
from wordknit.formats.files import PathLike, existing_paths
from wordknit.overwrite import FolderLayout, guarded_folder

Model = TypeVar("Model")


def save_folder(
    path: PathLike, kind: str, facts: dict[str, Any], fill: Callable[[Path], None], overwrite: bool
) -> None:
    """`kind` is the model's class. Only an earlier save, with nothing else in it, is replaced."""
    folder = Path(path).expanduser()
    earlier = _manifest(folder)
    layout = FolderLayout(store.MANIFEST, [store.MANIFEST, *earlier["files"]] if earlier else [])
    with guarded_folder(folder, layout, overwrite) as draft:
        fill(draft)
        files = sorted(file.name for file in draft.iterdir())
        manifest = {"format": store.FORMAT_VERSION, "class": kind, **facts, "files": files}
        store.write_json(draft / store.MANIFEST, manifest, indent=2)


def load_folder(path: PathLike, kind: str, load: Callable[[Path, dict[str, Any]], Model]) -> Model:
    [folder] = existing_paths([path])
    if _manifest(folder).get("class") != kind:
        advice = advice_to_open(folder) or "`wk.load` opens a project or an export."
        raise ProjectError(f"{folder} holds no saved {kind}. {advice}")
    with reporting_damage(f"{folder} is damaged", "Put back a copy of it, or save it again."):
        manifest = store.read_versioned(folder / store.MANIFEST)
        for name in manifest["files"]:
            (folder / name).stat()  # a loader takes some of them for optional
        return load(folder, manifest)


def advice_to_open(folder: Path) -> str:
    """Say what opens a saved model, if the folder is one."""
    kind = _manifest(folder).get("class")
    return f"`wk.{kind}.load` opens it." if kind else ""


def _manifest(folder: Path) -> dict[str, Any]:
    """Return nothing for a folder that `save_folder` did not write."""
    with suppress(OSError, ValueError):
        manifest = store.read_json(folder / store.MANIFEST)
        if isinstance(manifest, dict) and {"format", "class", "files"} <= manifest.keys():
            return manifest
    return {}
