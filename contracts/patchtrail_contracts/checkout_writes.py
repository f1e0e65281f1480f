"""Which writes bring a user's checkout from what the agent last made it to what it should be."""

from patchtrail_contracts.run import Run
from patchtrail_contracts.workspace import FileWrite, Workspace


def writes_towards(run: Run, target: Workspace) -> tuple[FileWrite, ...]:
    """Each file goes straight from its latest content to the target's, however many edits lie between."""
    # A write that was begun and never confirmed may or may not have happened, so both contents are the agent's.
    known = {write.path: write.expected[0] for write in run.unconfirmed}
    known |= {change.path: change.after for change in run.written.changes}
    wanted = dict(known)
    for change in run.written.changes_to(target):
        known[change.path], wanted[change.path] = change.before, change.after
    writes = [
        FileWrite(path, (known[path], *(write.to for write in run.unconfirmed if write.path == path)), wanted[path])
        for path in sorted(known)
    ]
    return tuple(write for write in writes if set(write.expected) != {write.to})


def writes_to_apply(run: Run) -> tuple[FileWrite, ...]:
    return tuple(FileWrite(change.path, (change.before,), change.after) for change in run.workspace.changes)
