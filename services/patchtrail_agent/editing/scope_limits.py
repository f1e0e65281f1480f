"""How far a change may reach. The reviewer applies these bounds, and the evaluator checks them again."""

import re

from patchtrail_code import is_test_path
from patchtrail_contracts.events import PatchApplied, Planned
from patchtrail_contracts.stages import Stage
from patchtrail_runtime.job import Job

_HUNKS = re.compile(rb"(?m)^@@ .*\n((?:[-+\\].*\n)+)")


async def changed_lines(job: Job) -> int:
    """Lines added or removed outside tests; thorough tests should never count against a patch."""
    workspace = job.run.workspace
    source = workspace.only(path for path in workspace.paths if not is_test_path(path))
    diff = await job.trees.diff(workspace.base, source, context=0)
    return sum(len(re.findall(rb"(?m)^[-+]", hunk)) for hunk in _HUNKS.findall(diff))


async def unplanned_paths(job: Job) -> list[str]:
    """Changed files that neither the plan nor the reproduction names. Someone else's patch has no plan."""
    planned = job.run.find(Planned)
    if not planned:
        return []
    frozen = job.run.find(PatchApplied, Stage.FREEZE)
    allowed = {path for node in (await job.ledger.load(planned.plan)).nodes for path in node.files}
    allowed.update(change.path for change in (frozen.changes if frozen else ()))
    return [path for path in job.run.workspace.paths if path not in allowed]
