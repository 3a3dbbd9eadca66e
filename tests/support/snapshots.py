"""A kill without a process: what is on disk at a chosen moment takes the project's place."""

import os
import shutil
from contextlib import ExitStack, suppress
from itertools import count
from unittest.mock import patch

CHANGES = ("replace", "rename", "unlink", "rmdir", "mkdir")


class Killed(BaseException):
    pass


def killed(project, moment, command):
    """Run `command` until just before its `moment`th change on disk. Tell whether it got there.

    What its handlers then tidy up is thrown away, since a killed process runs none.
    """
    moments, snapshot, is_dead = count(), project.with_name("snapshot"), False

    def watched(change):
        def call(path, *arguments, **options):
            nonlocal is_dead
            is_ours = str(project) in str(path) or options.get("dir_fd") is not None
            if is_ours and not is_dead and next(moments) == moment:
                is_dead = True
                shutil.copytree(project, snapshot)
                raise Killed
            return change(path, *arguments, **options)

        return call

    with ExitStack() as patches:
        for name in CHANGES:
            patches.enter_context(patch.object(os, name, watched(getattr(os, name))))
        with suppress(Killed):
            command()
    if is_dead:
        shutil.rmtree(project)
        snapshot.rename(project)
        for draft in sorted(project.rglob(f"*-{os.getpid()}.*"), reverse=True):  # of a dead process
            draft.rename(draft.with_name(draft.name.replace(str(os.getpid()), "999999999")))
    return is_dead
