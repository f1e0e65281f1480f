"""The diagnoser names the cause and proves it: checks that are really run, and tests that are red on the base."""

import asyncio
import posixpath
import re
from itertools import zip_longest

from patchtrail_agent.context.prompt import build_prompt, section
from patchtrail_agent.context.workspace_reader import NoSuchPlace, Reader
from patchtrail_agent.loop import KEPT, Goal, run_model_loop
from patchtrail_agent.tools import read_tool
from patchtrail_agent.tools.schemas import SubmitDiagnosis
from patchtrail_agent.tools.toolbox import Rejected, Toolbox, describe_outcome
from patchtrail_code import is_test_path
from patchtrail_contracts.artifacts import Diagnosis, Hypothesis, SmallFix
from patchtrail_contracts.events import Analyzed, Diagnosed, Prepared, Searched, Understood
from patchtrail_contracts.stages import Stage
from patchtrail_runtime.job import Handler, Job
from patchtrail_services.diagnoser.criteria import find_tests, tests_that_ran
from patchtrail_services.diagnoser.example_tests import example_tests
from patchtrail_services.diagnoser.previous_diagnosis import previous_answer
from patchtrail_services.diagnoser.unexpected_errors import UnexpectedErrors
from patchtrail_testing import describe_run, is_test_config, reproduce

MOST_HYPOTHESES = 6
_CANNOT_FAIL = re.compile(r"(^|;|\|\|)\s*(true|:|exit 0|echo\b[^|;&'\"]*)\s*$")


async def diagnose(job: Job) -> Diagnosed:
    analysis = await job.ledger.load(job.run.result(Analyzed).analysis)
    setup = await job.ledger.load(job.run.result(Prepared).setup)
    toolbox = Toolbox(job, _only_tests)
    earlier = await previous_answer(job, toolbox.drafts)
    blamed = toolbox.drafts.changes
    crashes = UnexpectedErrors(job)

    async def accept(submitted: SubmitDiagnosis, step: str) -> Diagnosis:
        nonlocal blamed
        if blamed and blamed == toolbox.drafts.changes:
            blamed = ()
            raise Rejected("these are the tests that were found wanting; mend them, or submit again to stand by them")
        outcomes = await asyncio.gather(
            _checked(job, toolbox, submitted, step),
            _reproduced(job, toolbox, submitted.tests, len(analysis.success_criteria), step),
            return_exceptions=True,
        )
        hypotheses, diagnosis = outcomes
        if isinstance(hypotheses, tuple) and isinstance(diagnosis, Diagnosis):
            await crashes.question(diagnosis, hypotheses)
            return diagnosis.replace(hypotheses=hypotheses, small_fix=await _small_fix(submitted, toolbox))
        errors = [outcome for outcome in outcomes if isinstance(outcome, BaseException)]
        # Both problems are reported at once, which saves a call.
        refusal = Rejected("\n".join(map(str, errors)), f"\n{setup.naming}{KEPT}")
        raise next((error for error in errors if not isinstance(error, Rejected)), refusal)

    tests = earlier.prompt_section or await _example(job, toolbox.reader, analysis.scope)
    prompt = await build_prompt(job, tests, "" if setup.selects else setup.naming)
    diagnosis = await run_model_loop(job, prompt, toolbox, Goal(SubmitDiagnosis, accept, earlier.fields))
    return Diagnosed(job.ledger.keep(diagnosis), earlier.fields.get("risk") or "low")


async def _example(job: Job, reader: Reader, scope: tuple[str, ...]) -> str:
    issue = await job.ledger.load(job.run.started.issue)
    findings = await job.ledger.load(job.run.result(Searched).findings)
    understanding = await job.ledger.load(job.run.result(Understood).understanding)
    ranked = [path for pair in zip_longest(understanding.affected_tests, findings.tests) for path in pair if path]
    scope += tuple(symbol.name for symbol in understanding.edit_points[:1])
    # Where the call graph and search agree on a file, a likelier-sounding test elsewhere is a distraction.
    scope += tuple(path for path in understanding.affected_tests[:1] if path in findings.tests[:3])
    return section("Existing tests", await example_tests(reader, ranked, issue.text, scope))


async def _small_fix(submitted: SubmitDiagnosis, toolbox: Toolbox) -> SmallFix | None:
    frozen = {change.path for change in toolbox.drafts.changes}
    files = tuple(path for path in dict.fromkeys(map(posixpath.normpath, submitted.files)) if path not in frozen)
    paths = await toolbox.reader.paths()
    is_usable = submitted.title.strip() and files and all(path in paths for path in files)
    return SmallFix(submitted.title, files) if is_usable and submitted.risk == "low" else None


def _only_tests(path: str) -> str | None:
    if is_test_config(path):
        return "it configures the tests, and is always judged as the base has it"
    return None if is_test_path(path) else "this stage may change only test files"


async def _checked(job: Job, toolbox: Toolbox, submitted: SubmitDiagnosis, step: str) -> tuple[Hypothesis, ...]:
    guesses = submitted.hypotheses
    if not 0 < len(guesses) <= MOST_HYPOTHESES:
        raise Rejected(f"give from 1 to {MOST_HYPOTHESES} hypotheses")
    base = job.run.workspace.base
    reader = Reader(job.trees, base)
    findings = await job.ledger.load(job.run.result(Searched).findings)
    near = [*submitted.files, *(file.path for file in findings.files[:1])]
    hypotheses, reports = [], []
    for number, guess in enumerate(guesses, 1):
        if not guess.evidence or _CANNOT_FAIL.search(guess.check):
            raise Rejected(f"hypothesis {number} needs evidence in the code, and a check that can fail")
        try:
            evidence = tuple([await read_tool.locate(job, reader, place, near) for place in guess.evidence])
        except NoSuchPlace as error:
            raise Rejected(f"the evidence of hypothesis {number} is not in the base: {error}") from None
        outcome = await toolbox.run(f"{step}/check-{number}", guess.check, base)
        reports.append(describe_outcome(outcome))
        output = job.ledger.keep_bytes(reports[-1].encode())
        hypotheses.append(Hypothesis(guess.claim, evidence, guess.check, outcome.exit_status == 0, output))
    if not any(hypothesis.confirmed for hypothesis in hypotheses):
        raise Rejected("no check exited 0 on the base, so no hypothesis is confirmed:\n" + "\n".join(reports))
    return tuple(hypotheses)


async def _reproduced(job: Job, toolbox: Toolbox, names: tuple[str, ...], criteria: int, step: str) -> Diagnosis:
    changes = toolbox.drafts.changes
    if not (job.run.result(Analyzed).needs_proof or changes or any(names)):
        return Diagnosis(())
    base = Reader(job.trees, job.run.workspace.base)
    named = await find_tests(names, [change.path for change in changes], base, toolbox.reader)
    if not named.targets:
        raise Rejected("name tests that are red on the base; if there can be none, give_up with ask_person")
    if criteria > 1 and len(names) != 1 and len(names) < criteria:
        raise Rejected(f'name a test for each of the {criteria} criteria, or "" where none can check it')
    setup = await job.ledger.load(job.run.result(Prepared).setup)
    found = await reproduce(job, f"{step}/reproduce", setup, toolbox.drafts.workspace, named.targets)
    if found.problem:
        raise Rejected(f"{found.problem}\n{await describe_run(job, found.run)}")
    checks = named.tests * criteria if len(names) == 1 else named.tests or found.must_pass
    return Diagnosis(
        (), changes, named.targets, found.run, found.must_pass, tests_that_ran(checks[:criteria], found.run)
    )


HANDLERS: dict[Stage, Handler] = {Stage.DIAGNOSE: diagnose}
