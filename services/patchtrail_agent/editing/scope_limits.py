"""How far a change may reach. The reviewer applies these bounds, and the evaluator checks them again."""

from patchtrail_agent.editing import display
from patchtrail_agent.editing.generated_files import is_lock_or_snapshot, says_it_is_generated
from patchtrail_agent.editing.renames import lines_besides_renames
from patchtrail_agent.editing.scope import is_accounted_for
from patchtrail_code import is_test_path
from patchtrail_contracts.artifacts import Draft
from patchtrail_contracts.events import Drafted, PatchApplied, Planned
from patchtrail_contracts.stages import Stage
from patchtrail_contracts.workspace import FileChange
from patchtrail_runtime.job import Job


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
    return lines_besides_renames(display(await job.trees.diff(workspace.base, workspace.only(paths), context=0)))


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
