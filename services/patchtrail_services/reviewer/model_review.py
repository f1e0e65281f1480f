"""Asks a model to review the patch. It sees the record and the diff, but no coder's conversation."""

from patchtrail_agent.context.prompt import build_prompt, diff_text, frozen_tests, note_rows, section
from patchtrail_agent.context.workspace_reader import shortened
from patchtrail_agent.editing.scope_limits import standing_drafts
from patchtrail_agent.loop import Goal, run_model_loop
from patchtrail_agent.tools.submissions import SubmitReview
from patchtrail_agent.tools.toolbox import Rejected, Toolbox
from patchtrail_contracts.artifacts import Draft, StageNote
from patchtrail_contracts.events import Analyzed, Diagnosed, Planned, TestsCompared
from patchtrail_contracts.stages import Stage
from patchtrail_contracts.test_results import TestReport
from patchtrail_contracts.text import listed
from patchtrail_contracts.verdict import Remark, Review
from patchtrail_runtime.job import Job
from patchtrail_services.reviewer.cause_checks import CauseChecks
from patchtrail_services.reviewer.counterexample import extended_diagnosis, scope_of_review
from patchtrail_testing.ids import files_of

REDO = {"redo_patch": Stage.CODE, "redo_tests": Stage.FREEZE, "redo_diagnosis": Stage.DIAGNOSE}


async def ask_model(job: Job, remarks: tuple[Remark, ...]) -> tuple[Review, Stage | None]:
    """The review, with the rules' remarks, and the stage to redo if the model does not approve."""
    toolbox = Toolbox(job, scope_of_review(job))
    causes = CauseChecks(job, toolbox.shell)
    drafts = list((await standing_drafts(job)).values())
    remarks += tuple(
        Remark(
            "scope", "widened", f"Changed beyond the plan: {listed(each.paths, 5)}. {job.redact(each.reason)}", False
        )
        for draft in drafts
        for each in draft.widened
    )
    notes = await _notes(job, drafts)
    final = drafts[-1].notes if drafts else ()

    async def accept(submitted: SubmitReview, step: str) -> tuple[Review, Stage | None]:
        standing = tuple(
            note
            for number, note in enumerate(notes, 1)
            if number not in submitted.closed or (note.kind == "unmet" and note in final)
        )
        review = Review(remarks, True, submitted.reason, submitted.risks, notes=standing)
        if not (redo := REDO.get(submitted.verdict)):
            unmet = [f"criterion {number}" for number in submitted.unmet]
            if unmet := unmet + [note.text for note in standing if note.kind == "unmet"]:
                raise Rejected(
                    f"a patch with an unmet success criterion cannot be approved ({'; '.join(unmet)})",
                    ". Ask for redo_patch, or for redo_diagnosis if the criterion is wrong.",
                )
            check = await causes.require_cause(submitted.check, step)
            return review.replace(unconfirmed=causes.unconfirmed, cause_check=check), None
        if not submitted.reason.strip():
            raise Rejected("give the reason for the redo")
        objection = Remark("scope" if redo is Stage.CODE else "tests_description", "model", submitted.reason, True)
        review = review.replace(remarks=(*remarks, objection), approved=False)
        if redo is Stage.CODE and toolbox.drafts.changes:
            return review.replace(extended=job.ledger.keep(await extended_diagnosis(job, toolbox, step))), Stage.FREEZE
        return review, redo

    tests = await job.ledger.load(job.run.result(TestsCompared).report)
    ran = f"{len(tests.ran)} ran, in {len(files_of(tests.ran))} files"
    commands = [edit for draft in drafts for edit in draft.by_commands]
    prompt = await build_prompt(
        job,
        await _plan(job),
        section("The patch", await diff_text(job, frozen_tests(job), job.run.workspace, context=5)),
        section(
            "The commands that wrote generated files",
            *(f"- {listed(it.paths, 5)}: {shortened(it.command, 600)}" for it in commands),
        ),
        section("What the pull request will say of the patch, which must be true", *(it.summary for it in drafts)),
        section("Tests", f"{ran}: {len(tests.fixed)} turned green, {len(tests.broken)} broke.", *_other_proof(tests)),
        await _challenge(job),
        await causes.run(),
        section(
            "Notes, which go in the pull request unless you close them",
            *(f"{number}. {row}" for number, row in enumerate(note_rows(notes), 1)),
        ),
        section("Remarks to weigh", *(f"- {remark.path or ''} {remark.message}" for remark in remarks)),
    )
    return await run_model_loop(job, prompt, toolbox, Goal(SubmitReview, accept))


def _other_proof(tests: TestReport) -> list[str]:
    noticed, made = len(tests.breaks_noticed), len(tests.breaks_noticed) + len(tests.breaks_missed)
    checks = [run.lint.name for run in tests.runs.values() if run.lint and not run.lint.not_run]
    return [
        f"These have no new complaint: {', '.join(checks)}." if checks else "",
        f"The repaired tests passed {tests.passes_in_a_row} times in a row." if tests.repaired else "",
        f"The code was broken on purpose in {made} ways, and the new tests noticed {noticed}." if made else "",
    ]


async def _notes(job: Job, drafts: list[Draft]) -> list[StageNote]:
    """Those of every stage that stands, in the route's order, with the facts last."""
    run, load = job.run, job.ledger.load
    notes = [*(await load(run.result(Analyzed).analysis)).notes, *(await load(run.result(Diagnosed).diagnosis)).notes]
    notes += (await load(run.result(Planned).plan)).notes
    notes += [note for draft in drafts for note in draft.notes]
    return sorted(dict.fromkeys(notes), key=lambda note: note.kind == "fact")


async def _challenge(job: Job) -> str:
    if not job.run.challenge:
        return ""
    found = await job.ledger.load(job.run.challenge)
    rows = [f"- It goes in the pull request as {it.ruling}: {it.summary} {it.reason}" for it in found.findings]
    return section("What a challenger has tried, which you need not repeat", found.tried, *rows)


async def _plan(job: Job) -> str:
    plan = await job.ledger.load(job.run.result(Planned).plan)
    # A plan that was made by rule only repeats the success criteria.
    nodes = [node for node in plan.nodes if node.output != plan.title]
    return section("The plan", *(f"- {node.output} Done when: {' '.join(node.success_criteria)}" for node in nodes))
