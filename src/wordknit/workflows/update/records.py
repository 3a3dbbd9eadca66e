"""What an update writes of itself: into a part's manifest and its pointer."""

from collections.abc import Iterable, Mapping
from typing import Any

from wordknit import store
from wordknit.project.state import Pointer
from wordknit.settings.section import Section
from wordknit.workflows.inputs import Inputs
from wordknit.workflows.stages.base import Run


def updated_manifest(
    saved: Mapping[str, Any],
    run: Run,
    asked: Section,
    whole: Mapping[str, str],
    added: Mapping[str, str],
) -> dict[str, Any]:
    """The top of a manifest says what the part stands for now, and `updates` how it got there.

    `whole` has the digests of the inputs that are known whole, and `added` those of additions.
    """
    inputs = saved["inputs"] | {
        name: store.fingerprint([saved["inputs"].get(name, ""), digest])
        for name, digest in added.items()
    }
    entry = {"inputs": {**whole, **added}, "asked": asked.given(), "seed": run.seed}
    settings = type(asked).parse(saved["asked"] | asked.given()).model_dump(exclude_defaults=True)
    return {name: value for name, value in saved.items() if name not in ("format", "files")} | {
        "inputs": {name: digest for name, digest in {**inputs, **whole}.items() if digest},
        "asked": settings,
        "seed": None if saved.get("seed") is None else run.seed,
        "updates": [*saved.get("updates", []), entry],
    }


def in_step(
    pointer: Pointer, before: Inputs | None, after: Inputs, names: Iterable[str]
) -> Pointer:
    """A part that stood for the recipe `before` an update stands for it afterwards.

    Without `before`, the update has read the whole recipe.
    """
    held = [name for name in names if not before or pointer.keys.get(name) == before.key(name)]
    return pointer.but(keys=pointer.keys | {name: after.key(name) for name in held})
