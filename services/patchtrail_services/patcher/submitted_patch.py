"""Reads the patch of a `check` run. Git does the parsing."""

import re
from codecs import BOM_UTF8

from patchtrail_contracts.failure import FailureClass
from patchtrail_contracts.workspace import FileChange, Workspace
from patchtrail_runtime.job import StageFailure
from patchtrail_workspace.git import GitError
from patchtrail_workspace.trees import Trees

_COLOUR = re.compile(rb"\x1b\[[0-9;]*m")


async def changes_in_candidate(trees: Trees, workspace: Workspace, patch: bytes) -> tuple[FileChange, ...]:
    errors = []
    for reading in _readings(patch):
        try:
            changes = await trees.changes_in_patch(workspace, reading)
        except GitError as error:
            errors.append(str(error))
            continue
        if not changes:
            raise StageFailure("The patch changes nothing.", FailureClass.IMPLEMENTATION)
        return changes
    if "No valid patches" in errors[0]:
        reason = (
            "The file holds no diff that git can read; write one with `git diff --output=FILE`, which no shell recodes."
        )
        raise StageFailure(reason, FailureClass.IMPLEMENTATION)
    reason = "; ".join(line.removeprefix("error: ") for line in errors[0].splitlines())
    raise StageFailure(f"The patch does not apply to HEAD: {reason}", FailureClass.IMPLEMENTATION)


def _readings(patch: bytes) -> list[bytes]:
    """The patch as it was before an editor saved it. Git ends its own lines with LF, so all CRLF is the editor's."""
    patch = patch.removeprefix(BOM_UTF8)
    if _COLOUR.match(patch):
        patch = _COLOUR.sub(b"", patch)
    plain = patch.replace(b"\r\n", b"\n")
    saved_with_crlf = patch.count(b"\n") == patch.count(b"\r\n")
    # Whether a last line that lost its ending had a CR, and whether the files have CRLF too, only applying can tell.
    forms = dict.fromkeys([plain, patch] if saved_with_crlf else [patch, plain])
    endings = [b""] if patch.endswith(b"\n") else [b"\n", b"\r\n"]
    return [form + ending for form in forms for ending in endings]
