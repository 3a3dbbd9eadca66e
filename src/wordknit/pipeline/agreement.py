"""Checking that several processes were given one and the same job."""

import hashlib
import secrets
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import astuple
from pathlib import Path

from wordknit import __version__, store
from wordknit.compute.budget import Allowance
from wordknit.compute.cluster import cluster
from wordknit.compute.devices import gpu_for
from wordknit.errors import SettingsError
from wordknit.formats.mediawiki import Wiki
from wordknit.pipeline.inputs import Inputs
from wordknit.pipeline.stages import Run, Stage
from wordknit.project.folder import ProjectFolder

_SHARE_IT = "Give a folder that all the machines share, such as one on a network drive."


def check_same_wiki(wiki: Wiki | None, makes_graph: bool) -> None:
    """They parse it together, so that its fingerprint would be the same even for different ones."""
    if cluster().size > 1:
        digests = list(map(_digest, wiki.paths if wiki else []))
        _check_same({"corpus": digests, "graph": makes_graph})


def _digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def check_all_agree(run: Run, inputs: Inputs, stages: Sequence[Stage], allowed: Allowance) -> None:
    """They would otherwise wait for each other at different places, or merge unrelated rows."""
    if cluster().size == 1:
        return
    corpus, graph = inputs.corpus, inputs.graph
    own = {
        "release of wordknit": __version__,
        "kind of device": gpu_for(run.device),
        "corpus": corpus and corpus.survey.fingerprint,
        "graph": graph and graph.fingerprint,
        "settings": store.fingerprint([repr((astuple(run.settings), run.seed, allowed.seconds))]),
        "parts to train": [stage.part for stage in stages],
    }
    _check_same(own)


def _check_same(own: Mapping[str, object]) -> None:
    leaders, *others = cluster().gathered(own)
    for rank, theirs in enumerate(others, 1):
        for name in own:
            if theirs[name] != leaders[name]:
                raise SettingsError(
                    f"Process {rank} differs from process 0 in its {name}.\n"
                    f"Run the same command on the same files everywhere. {_SHARE_IT}"
                )


def check_folder_is_shared(folder: ProjectFolder) -> None:
    """The others read the parts and checkpoints that the leader writes."""
    together = cluster()
    if together.size == 1:
        return
    if together.is_leader:
        folder.scratch.write_text(secrets.token_hex())
    together.wait()
    found = None
    with suppress(OSError):
        for own in (folder.path.parent, folder.path):
            list(own.iterdir())  # NFS would else remember that a new name was not there
        found = folder.scratch.read_text(errors="replace")
    seen = together.gathered(found)
    if together.is_leader:
        folder.scratch.unlink()
    if blind := [rank for rank, own in enumerate(seen) if own != seen[0]]:
        raise SettingsError(
            f"Process {blind[0]} cannot see what process 0 writes to {folder.path}.\n{_SHARE_IT}"
        )
