"""Checks that the processes of a distributed run were given the same job.

They would otherwise wait for each other at different places, or merge unrelated rows.
"""

import secrets
from collections.abc import Mapping
from contextlib import suppress

from wordknit import __version__, store
from wordknit.errors import SettingsError
from wordknit.project.folder import ProjectFolder
from wordknit.project.plan import Plan
from wordknit.project.recipe import ROLES, Input, Recipe, Role
from wordknit.runtime.cluster import Cluster
from wordknit.runtime.context import Runtime

_SHARE_IT = "Give a folder that all the machines share, such as one on a network drive."


def check_same_files(recipe: Recipe, given: Mapping[Role, Input], cluster: Cluster) -> None:
    """Call it before any reading, since the processes parse a wiki together."""
    if cluster.size > 1:
        files = {role: [*recipe.all_of(role), given.get(role, Input())] for role in ROLES}
        _check_same({role: [file.contents() for file in files[role]] for role in ROLES}, cluster)


def check_same_plan(plan: Plan, budget: float, runtime: Runtime) -> None:
    if runtime.cluster.size == 1:
        return
    recipe = plan.recipe
    settings = sorted(recipe.settings.items()), recipe.seed, recipe.language, budget
    job = {
        "release of wordknit": __version__,
        "kind of device": runtime.gpu,
        "settings": store.fingerprint([repr(settings)]),
        "inputs": [recipe.key(role) for role in ROLES],
        "parts to train": [f"{step.action} {part}" for part, step in plan.steps.items()],
    }
    _check_same(job, runtime.cluster)


def _check_same(job: Mapping[str, object], cluster: Cluster) -> None:
    leaders, *others = cluster.all_gather(job)
    for rank, theirs in enumerate(others, 1):
        for name in job:
            if theirs[name] != leaders[name]:
                raise SettingsError(
                    f"Process {rank} differs from process 0 in its {name}.\n"
                    f"Run the same command on the same files everywhere. {_SHARE_IT}"
                )


def check_folder_is_shared(folder: ProjectFolder, cluster: Cluster) -> None:
    """The others read the parts and checkpoints that the leader writes."""
    if cluster.size == 1:
        return
    if cluster.is_leader:
        folder.scratch.write_text(secrets.token_hex())
    cluster.barrier()
    found = None
    with suppress(OSError):
        for parent in (folder.path.parent, folder.path):
            list(parent.iterdir())  # NFS would else remember that a new name was not there
        found = folder.scratch.read_text(errors="replace")
    seen = cluster.all_gather(found)
    if cluster.is_leader:
        folder.scratch.unlink()
    if blind := [rank for rank, token in enumerate(seen) if token != seen[0]]:
        raise SettingsError(
            f"Process {blind[0]} cannot see what process 0 writes to {folder.path}.\n{_SHARE_IT}"
        )
