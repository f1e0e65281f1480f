"""Asks a model to break the patch. It sees the issue, the patch and the leads, and nobody's reasoning."""

from patchtrail_agent.context.prompt import diff_text, fresh_prompt, section
from patchtrail_agent.context.relevant_code import READ_BUDGET, Handout
from patchtrail_agent.context.workspace_reader import Reader
from patchtrail_agent.loop import WARNING_TURNS, Goal, run_model_loop
from patchtrail_agent.messages import StagePrompt, ToolSchema
from patchtrail_agent.tools.rejected import Rejected
from patchtrail_agent.tools.schemas import REVIEW_SCHEMAS, SCHEMAS
from patchtrail_agent.tools.submissions import SubmitFindings, SubmittedFinding
from patchtrail_agent.tools.toolbox import Toolbox
from patchtrail_contracts.challenge import Challenge, Finding
from patchtrail_contracts.events import Prepared, TestsCompared
from patchtrail_contracts.failure import FailureClass
from patchtrail_contracts.text import listed
from patchtrail_runtime.job import Job, StageFailure
from patchtrail_services.challenger import leads
from patchtrail_services.challenger.confirm import confirmed
from patchtrail_services.challenger.effort import effort_of
from patchtrail_services.challenger.finding_tests import refusal, with_tests
from patchtrail_testing.lint import lint, new_lint_errors
from patchtrail_testing.results import shortened

MOST_FINDINGS = 5
#: After this many submissions, what does not reproduce is dropped, so that it cannot cost what does.
SUBMISSIONS = 3
#: How many lines of a related test file's start and end are shown.
EXAMPLE_LINES = 20
#: How the loop fails when the model gives up, or never comes to a result.
_NO_RESULT = (None, FailureClass.IMPLEMENTATION, FailureClass.REPEATED)


def tools_of(job: Job) -> list[ToolSchema]:
    return REVIEW_SCHEMAS if job.run.is_check else SCHEMAS


async def attack(job: Job, known: Challenge) -> Challenge:
    """`known`, with what the model tried and the new findings that reproduce."""
    results: dict[SubmittedFinding, Finding] = {}
    findings: list[Finding] = []
    submissions = 0

    async def accept(submitted: SubmitFindings, step: str) -> Challenge:
        nonlocal submissions
        submissions += 1
        findings.clear()
        refused = []
        for number, each in enumerate(list(dict.fromkeys(submitted.findings))[:MOST_FINDINGS], 1):
            try:
                results[each] = results.get(each) or await confirmed(job, each, f"{step}/{number}")
                await with_tests(job, [it for it in (*findings, results[each]) if it.test_path])
                findings.append(results[each])
            except Rejected as rejected:
                refused.append(f"Finding {number}: {rejected}{rejected.advice}")
        if refused and submissions < SUBMISSIONS:
            advice = ". Mend or drop each, and submit the whole list again.\n\n" + "\n\n".join(refused)
            raise Rejected("not every finding reproduces", advice)
        if submissions < SUBMISSIONS and not job.run.is_check:
            await _require_tidy_tests(job, findings, step)
        return known.replace(
            tried=job.redact(submitted.tried), findings=(*known.findings, *findings), attack="finished"
        )

    turns = effort_of(job).replies + SUBMISSIONS + WARNING_TURNS
    goal = Goal(SubmitFindings, accept, {}, tools_of(job), turns)
    try:
        return await run_model_loop(job, await _prompt(job, known), Toolbox(job), goal)
    except StageFailure as failure:
        # Neither a patch that has proven itself nor a finding that reproduced is lost to a model that lost its way.
        if failure.kind not in _NO_RESULT or (job.run.is_check and not findings):
            raise
        return known.replace(findings=(*known.findings, *findings), attack="unfinished")


async def _require_tidy_tests(job: Job, findings: list[Finding], step: str) -> None:
    """A test that is frozen with a linter's complaint would hold up the coder, who may not edit it."""
    if changes := await with_tests(job, [it for it in findings if it.test_path]):
        setup = await job.ledger.load(job.run.result(Prepared).setup)
        runs = await lint(job, f"{step}/lint", setup.environment, job.run.workspace.edited(changes), new_tests=True)
        if said := await new_lint_errors(job, runs):
            advice = f". Mend them, and submit the whole list again.\n{shortened(said, 1500)}"
            raise Rejected("the findings reproduce, but the project's linter objects to their tests", advice)


async def _prompt(job: Job, known: Challenge) -> StagePrompt:
    workspace, files = job.run.workspace, await leads.changed_files(job)
    reader, report = Reader(job.trees, workspace), await job.ledger.load(job.run.result(TestsCompared).report)
    code = await Handout(reader).lines(await leads.changed_definitions(reader, files), READ_BUDGET)
    return await fresh_prompt(
        job,
        "prompt.md",
        section("The patch", await diff_text(job, workspace.base, workspace)),
        section("The changed functions, as the patch leaves them", *code),
        section(
            "The project's tests, which you need not run again",
            f"{len(report.ran)} ran, and {len(report.fixed)} turned green.",
            "" if report.fixed else "So no test shows that the patch changes anything.",
            f"The patch is already known to break {listed(report.broken, 10)}." if report.broken else "",
        ),
        section("Who reaches the changed code, at the base's lines", *await leads.affected_callers(job, files)),
        section("Changed lines that no test watches", *await leads.unwatched_lines(job, files, report)),
        section("A test file that you can add to", await _example(job, reader)),
        section("Found in an earlier patch, and mended since", *(f"- {it.summary}" for it in known.mended)),
        section("Already known, so do not report it", *(f"- {it.summary}" for it in known.findings)),
        section("Your budget", f"About {effort_of(job).replies} replies, and up to {MOST_FINDINGS} findings."),
    )


async def _example(job: Job, reader: Reader) -> str:
    for path in await leads.related_tests(job):
        if not refusal(job, path):
            numbers = range(1, len(await reader.lines(path)) + 1)
            return await reader.excerpt(path, {*numbers[:EXAMPLE_LINES], *numbers[-EXAMPLE_LINES:]})
    return ""
