"""Runs the project's formatter in the sandbox, so that the tests see the bytes that are delivered."""

import glob
import shlex
from collections.abc import Sequence

from patchtrail_code.languages import language_of
from patchtrail_contracts.failure import FailureClass
from patchtrail_contracts.sandbox import WORKSPACE, Command
from patchtrail_contracts.workspace import FileChange
from patchtrail_runtime.job import Job, StageFailure

_CANNOT_RUN = (126, 127)


async def formatted(job: Job, formatter: str, changes: Sequence[FileChange]) -> tuple[FileChange, ...]:
    """`changes` as the formatter leaves them. What it does to any other file is discarded."""
    paths = [change.path for change in changes if change.after]
    if not paths:
        return tuple(changes)
    command = Command(
        job.run.workspace.edited(changes),
        job.run.started.environment,
        f"{formatter.strip()} {shlex.join(f'./{path}' for path in paths)}",
        collect=tuple(f"{WORKSPACE}/{glob.escape(path)}" for path in paths),
    )
    outcome = await job.execute("format", command)

    def reformatted(change: FileChange) -> FileChange:
        content = outcome.files.get(f"{WORKSPACE}/{change.path}")
        if change.after is None or content is None:
            return change
        return change.replace(after=change.after.replace(content=job.ledger.keep_bytes(content)))

    result = tuple(map(reformatted, changes))
    # Some formatters exit 1 when they change a file, or when they are handed one that is not code.
    did_not_work = outcome.exit_status and result == tuple(changes) and all(map(language_of, paths))
    if outcome.limit or outcome.exit_status in _CANNOT_RUN or did_not_work:
        ending = f"hit the {outcome.limit} limit" if outcome.limit else f"exited with status {outcome.exit_status}"
        reason = f"The formatter `{formatter}` {ending} in the sandbox; install it or correct the `format` setting."
        raise StageFailure(reason, FailureClass.ENVIRONMENT, detail=outcome.output)
    return tuple(change for change in result if change.before != change.after)
