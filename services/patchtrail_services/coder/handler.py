"""A coder makes one plan node's edits, in a context of its own."""

from typing import Any

import msgspec

from patchtrail_agent.context.challenged_patch import challenged_patch
from patchtrail_agent.context.last_attempt import last_attempt, last_patch
from patchtrail_agent.context.prompt import build_prompt, diff_text, frozen_tests, note_rows, section
from patchtrail_agent.editing.scope import Scope, goes_with_any_change
from patchtrail_agent.editing.scope_limits import standing_drafts
from patchtrail_agent.loop import Goal, run_model_loop
from patchtrail_agent.tools.submissions import SubmitPatch
from patchtrail_agent.tools.toolbox import Rejected, Toolbox
from patchtrail_contracts.artifacts import Draft, Plan, TaskNode
from patchtrail_contracts.events import Drafted, PatchApplied, Planned
from patchtrail_contracts.stages import Stage
from patchtrail_runtime.job import Handler, Job, StageFailure
from patchtrail_services.coder.mending import Mending
from patchtrail_services.coder.previous_patch import draft_that_still_holds
from patchtrail_services.coder.project_habits import ProjectChecks, changelog_section, checks_line


async def code(job: Job) -> Drafted:
    plan = await job.ledger.load(job.run.result(Planned).plan)
    [node] = [node for node in plan.nodes if node.id == job.request.node]
    if earlier := await draft_that_still_holds(job, Toolbox(job, _scope(job, plan, node))):
        return Drafted(earlier)
    toolbox = Toolbox(job, _scope(job, plan, node))
    submitted: dict[str, Any] = {}
    mending = Mending(job, toolbox, kept) if (kept := await challenged_patch(job)) else None
    project_checks = ProjectChecks(job)

    async def accept(patch: SubmitPatch, step: str) -> Draft:
        if not toolbox.drafts.changes:
            raise Rejected("you have changed nothing")
        if mending:
            mending.require_change()
        if node.check:
            outcome = await toolbox.shell.check(f"{step}/check", node.check, toolbox.drafts.workspace)
            if outcome.exit_status:
                advice = f". If the check itself is wrong, give_up and say so.\n{toolbox.shell.describe(outcome)}"
                raise Rejected(f"the node's check `{node.check}` does not pass", advice)
        await project_checks.require_quiet(step, toolbox.drafts.workspace)
        draft = await _draft(toolbox, patch)
        return mending.finished(draft) if mending else draft

    so_far = await mending.begin() if mending else await _rolled_back(job, toolbox)
    prompt = await build_prompt(job, so_far, *await _sections(job, plan, node, toolbox), to_edit=node.files)
    try:
        draft = await run_model_loop(job, prompt, toolbox, Goal(SubmitPatch, accept, submitted))
    except StageFailure as given_up:
        if given_up.stop_reason or not toolbox.drafts.changes:
            raise
        try:
            draft = await _draft(toolbox, msgspec.convert(submitted, SubmitPatch))
        except msgspec.ValidationError:
            raise given_up from None
        # The coder thought this patch finished, and the tests may be at fault.
        failure = job.failure(str(given_up), given_up.kind, detail=given_up.detail)
        return Drafted(job.ledger.keep(draft), failure=failure)
    return Drafted(job.ledger.keep(draft))


async def _draft(toolbox: Toolbox, patch: SubmitPatch) -> Draft:
    changes = toolbox.drafts.changes
    widened = toolbox.scope.widened(change.path for change in changes)
    return Draft(patch.summary, changes, patch.notes, widened, await toolbox.command_edits.record())


async def _rolled_back(job: Job, toolbox: Toolbox) -> str:
    failed = await last_attempt(job)
    before, after = await last_patch(job)
    if before != after:
        saved = toolbox.shell.save("last-attempt.diff", await job.trees.diff(before, after))
        failed += f"\nIf most of that patch is right, `git apply {saved}` brings it back."
    return failed


async def _sections(job: Job, plan: Plan, node: TaskNode, toolbox: Toolbox) -> list[str]:
    others = [f"- {other.output} ({', '.join(other.files)})" for other in plan.nodes if other is not node]
    notes = [*plan.notes, *(note for draft in (await standing_drafts(job)).values() for note in draft.notes)]
    files = f"Files: {', '.join(node.files)}" + (" (the default path of an edit)" if len(node.files) == 1 else "")
    return [
        section("Other nodes, not yours (the frozen tests may need their work too)", *others),
        section("Already applied", await diff_text(job, frozen_tests(job), job.run.workspace) if others else ""),
        section("Notes from the planner and other coders", *note_rows(notes)),
        await changelog_section(job, toolbox, node.files),
        section(
            "Your change",
            node.output,
            files,
            f"Done when: {node.success_criteria[0]}" if others or node.output != plan.title else "",
            f"This must exit 0, and is run when you submit: {node.check}" if node.check else "",
            await checks_line(job),
        ),
    ]


def _scope(job: Job, plan: Plan, node: TaskNode) -> Scope:
    frozen, applied = frozen_tests(job).paths, job.run.records(PatchApplied, Stage.PATCH)
    taken = {path for other in plan.nodes if other.id not in applied for path in other.files}

    def closed(path: str) -> str | None:
        return "it is another node's, which is not done yet" if path in taken and path not in node.files else None

    return Scope(closed, node.files, goes_with_any_change, frozen)


HANDLERS: dict[Stage, Handler] = {Stage.CODE: code}
