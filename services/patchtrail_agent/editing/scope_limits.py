"""How far a change may reach. The reviewer applies these bounds, and the evaluator checks them again."""

import re
from collections import Counter

from patchtrail_agent.editing.generated_files import is_lock_or_snapshot, says_it_is_generated
from patchtrail_agent.editing.scope import is_accounted_for
from patchtrail_code import is_test_path
from patchtrail_contracts.artifacts import Draft
from patchtrail_contracts.events import Drafted, PatchApplied, Planned
from patchtrail_contracts.stages import Stage
from patchtrail_contracts.workspace import FileChange
from patchtrail_runtime.job import Job

#: One name put in place of another is a rename once it happens on this many lines.
LINES_OF_A_RENAME = 3
_HUNKS = re.compile(rb"(?m)^@@ .*\n((?:[-+\\].*\n)+)")
_NAME = re.compile(rb"(\b[A-Za-z_]\w*)")

Substitution = tuple[bytes, bytes]


async def standing_drafts(job: Job) -> dict[str | None, Draft]:
    return {node: await job.ledger.load(each.event.draft) for node, each in job.run.records(Drafted).items()}


async def changed_lines(job: Job) -> int:
    """The lines that a reviewer has to think about: none of tests or generated files, and a rename's only once."""
    workspace = job.run.workspace
    drafts = (await standing_drafts(job)).values()
    by_commands = {path for draft in drafts for edit in draft.by_commands for path in edit.paths}

    async def is_generated(change: FileChange) -> bool:
        # Anyone can write the mark into a new file, so there it counts only if a command did.
        marked = await job.trees.file(change.before or (change.after if change.path in by_commands else None))
        return is_lock_or_snapshot(change.path) or bool(marked and says_it_is_generated(marked.content))

    paths = [each.path for each in workspace.changes if not (is_test_path(each.path) or await is_generated(each))]
    return lines_besides_renames(await job.trees.diff(workspace.base, workspace.only(paths), context=0))


def lines_besides_renames(diff: bytes) -> int:
    total, swaps = 0, list[set[Substitution]]()
    for hunk in _HUNKS.findall(diff):
        old, new = re.findall(rb"(?m)^-(.*)", hunk), re.findall(rb"(?m)^\+(.*)", hunk)
        total += len(old) + len(new)
        if len(old) == len(new):
            swaps += filter(None, map(_substitutions, old, new))
    uses = Counter(each for line in swaps for each in line)
    renamed = [line for line in swaps if min(uses[each] for each in line) >= LINES_OF_A_RENAME]
    return total - 2 * max(0, len(renamed) - len(set().union(*renamed)))


def _substitutions(old: bytes, new: bytes) -> set[Substitution]:
    """The names that were replaced, if nothing else on the line changed."""
    before, after = _NAME.split(old), _NAME.split(new)
    if before[::2] != after[::2]:
        return set()
    return {pair for pair in zip(before[1::2], after[1::2], strict=True) if pair[0] != pair[1]}


async def unplanned_paths(job: Job) -> list[str]:
    """Changed files that nothing accounts for: the reproduction, the plan or a coder's reason."""
    planned = job.run.find(Planned)
    if not planned:
        return []  # Someone else's patch has no plan.
    frozen = job.run.find(PatchApplied, Stage.FREEZE)
    reproduction = {change.path for change in (frozen.changes if frozen else ())}
    nodes, drafts = (await job.ledger.load(planned.plan)).nodes, await standing_drafts(job)
    return [
        path
        for path in job.run.workspace.paths
        if path not in reproduction
        and not any(is_accounted_for(path, node, drafts.get(node.id, Draft("", ()))) for node in nodes)
    ]
