"""A coder makes one plan node's edits, in a context of its own and on that node's files alone."""

from typing import Any

from patchtrail_agent.context.prompt import build_prompt, diff_text, failed_attempt, frozen_tests, section
from patchtrail_agent.loop import Goal, run_model_loop
from patchtrail_agent.tools.schemas import SubmitPatch
from patchtrail_agent.tools.toolbox import Rejected, Toolbox
from patchtrail_contracts.artifacts import Draft, TaskNode
from patchtrail_contracts.events import Drafted, Planned
from patchtrail_contracts.stages import Stage
from patchtrail_runtime.job import Handler, Job, StageFailure
from patchtrail_services.coder.previous_patch import draft_that_still_holds


async def code(job: Job) -> Drafted:
    plan = await job.ledger.load(job.run.result(Planned).plan)
    [node] = [node for node in plan.nodes if node.id == job.request.node]
    if earlier := await draft_that_still_holds(job, _toolbox(job, node)):
        return Drafted(earlier)
    toolbox = _toolbox(job, node)
    submitted: dict[str, Any] = {}

    async def accept(patch: SubmitPatch, _: str) -> Draft:
        if not toolbox.drafts.changes:
            raise Rejected("you have changed nothing")
        return Draft(patch.summary, toolbox.drafts.changes)

    others = [f"- {other.output}" for other in plan.nodes if other is not node]
    files = f"In {', '.join(node.files)}" + (" (the default path)" if len(node.files) == 1 else "")
    prompt = await build_prompt(
        job,
        await failed_attempt(job),
        section("Other nodes, not yours (skip the frozen tests if they need that work)", *others),
        section("Already applied", await diff_text(job, frozen_tests(job), job.run.workspace) if others else ""),
        section("Your change", node.output, files, f"Done when: {node.success_criteria[0]}" if others else ""),
        to_edit=node.files,
    )
    try:
        return Drafted(
            job.ledger.keep(await run_model_loop(job, prompt, toolbox, Goal(SubmitPatch, accept, submitted)))
        )
    except StageFailure as given_up:
        summary = submitted.get("summary")
        if given_up.stop_reason or not (toolbox.drafts.changes and summary):
            raise
        # The coder thought this patch finished, and the tests may be at fault.
        draft = job.ledger.keep(Draft(str(summary), toolbox.drafts.changes))
        return Drafted(draft, failure=job.failure(str(given_up), given_up.kind, detail=given_up.detail))


def _toolbox(job: Job, node: TaskNode) -> Toolbox:
    frozen = frozen_tests(job).paths

    def may_touch(path: str) -> str | None:
        if path in frozen:
            return "it holds frozen tests"
        return None if path in node.files else f"your node may change only {', '.join(node.files)}; else give_up"

    return Toolbox(job, may_touch, node.files[0] if len(node.files) == 1 else "")


HANDLERS: dict[Stage, Handler] = {Stage.CODE: code}
