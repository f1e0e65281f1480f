"""Asks a model to review the patch. It sees the record and the diff, and nothing that the coder said."""

from patchtrail_agent.context.prompt import build_prompt, diff_text, frozen_tests, section
from patchtrail_agent.loop import Goal, run_model_loop
from patchtrail_agent.tools.schemas import SubmitReview
from patchtrail_agent.tools.toolbox import Rejected, Toolbox
from patchtrail_contracts.events import TestsCompared
from patchtrail_contracts.stages import Stage
from patchtrail_contracts.verdict import Remark, Review
from patchtrail_runtime.job import Job
from patchtrail_testing.ids import files_of

REDO = {"redo_patch": Stage.CODE, "redo_tests": Stage.FREEZE, "redo_diagnosis": Stage.DIAGNOSE}


async def ask_model(job: Job, remarks: tuple[Remark, ...]) -> tuple[Review, Stage | None]:
    """The review, with the rules' remarks, and the stage to redo if the model does not approve."""
    tests = await job.ledger.load(job.run.result(TestsCompared).report)
    ran = f"{len(tests.ran)} ran, in {len(files_of(tests.ran))} files"
    prompt = await build_prompt(
        job,
        section("The patch", await diff_text(job, frozen_tests(job), job.run.workspace, context=2)),
        section("Tests", f"{ran}: {len(tests.fixed)} turned green, {len(tests.broken)} broke."),
        section("Remarks to weigh", *(f"- {remark.path or ''} {remark.message}" for remark in remarks)),
    )
    verdict = await run_model_loop(job, prompt, Toolbox(job), Goal(SubmitReview, _explained))
    redo = REDO.get(verdict.verdict)
    if redo:
        remarks += (Remark("scope" if redo is Stage.CODE else "tests_description", "model", verdict.reason, True),)
    return Review(remarks, redo is None, verdict.reason, verdict.risks), redo


async def _explained(submitted: SubmitReview, _: str) -> SubmitReview:
    if submitted.verdict in REDO and not submitted.reason.strip():
        raise Rejected("give the reason for the redo")
    return submitted
