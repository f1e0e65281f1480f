"""The diagnoser names the cause and proves it: checks that are really run, and tests that are red on the base."""

import asyncio
import posixpath
from itertools import zip_longest
from typing import Any

from patchtrail_agent.context.prompt import build_prompt, section
from patchtrail_agent.context.workspace_reader import Reader
from patchtrail_agent.editing.scope import Scope
from patchtrail_agent.editing.test_parts import code_only, holds_code_and_tests, tests_only
from patchtrail_agent.loop import KEPT, Goal, run_model_loop
from patchtrail_agent.tools.named_tests import find_tests, tests_that_ran
from patchtrail_agent.tools.submissions import SubmitAnswer, SubmitDiagnosis
from patchtrail_agent.tools.toolbox import Rejected, Toolbox
from patchtrail_code.languages.file_roles import role_of
from patchtrail_contracts.artifacts import Diagnosis, Hypothesis, IssueKind, SmallFix
from patchtrail_contracts.events import Analyzed, Diagnosed, Prepared, Searched, Understood
from patchtrail_contracts.failure import FailureClass
from patchtrail_contracts.stages import Stage
from patchtrail_contracts.workspace import FileChange, Workspace
from patchtrail_runtime.job import Handler, Job, StageFailure
from patchtrail_services.diagnoser.answers import shown_answer
from patchtrail_services.diagnoser.example_tests import example_tests, namesake_test
from patchtrail_services.diagnoser.failing_tests import failing_on_base
from patchtrail_services.diagnoser.hypotheses import callers_of_cited, checked_on_base, tied_to_the_tests
from patchtrail_services.diagnoser.previous_diagnosis import previous_answer, with_counterexample
from patchtrail_services.diagnoser.unexpected_errors import UnexpectedErrors
from patchtrail_testing import describe_run, is_test_config, reproduce, run_tests
from patchtrail_testing.ids import overlap
from patchtrail_testing.results import passed, red, statuses

#: The instructions for each kind of work but a bug and a feature.
_INSTRUCTIONS: dict[IssueKind, tuple[str, ...]] = {
    "question": ("question.md",),
    "docs": ("no_fault.md",),
    "refactor": ("no_fault.md",),
    "maintenance": ("no_fault.md",),
    "tests": ("no_fault.md", "tests.md"),
    "test_repair": ("no_fault.md", "test_repair.md"),
}


async def diagnose(job: Job) -> Diagnosed:
    if extended := await with_counterexample(job):
        return extended
    analysis = await job.ledger.load(job.run.result(Analyzed).analysis)
    setup = await job.ledger.load(job.run.result(Prepared).setup)
    needs_proof = job.run.result(Analyzed).needs_proof
    toolbox = Toolbox(job, Scope(_closed))
    earlier = await previous_answer(job, toolbox.drafts)
    blamed = toolbox.drafts.changes
    crashes, trials = UnexpectedErrors(job), _Trials(job)

    async def accept(submitted: SubmitDiagnosis, step: str) -> Diagnosis:
        nonlocal blamed
        if analysis.kind == "question":
            # A question needs no proof, so a patch must not be made under that name.
            claims = " ".join(hypothesis.claim for hypothesis in submitted.hypotheses)
            raise StageFailure(f"This was taken for a question, but needs a change. {claims}", FailureClass.ROOT_CAUSE)
        drafted = toolbox.drafts.workspace
        tests = await tests_only(job.trees, drafted) if needs_proof else drafted.base
        if blamed and blamed == tests.changes:
            blamed = ()
            raise Rejected("these are the tests that were found wanting; mend them, or submit again to stand by them")
        outcomes = await asyncio.gather(
            checked_on_base(job, toolbox.shell, submitted, step),
            _reproduced(job, tests, submitted.tests, len(analysis.success_criteria), step),
            return_exceptions=True,
        )
        hypotheses, diagnosis = outcomes
        if not (isinstance(hypotheses, tuple) and isinstance(diagnosis, Diagnosis)):
            errors = [outcome for outcome in outcomes if isinstance(outcome, BaseException)]
            # Both problems are reported at once, which saves a call.
            refusal = Rejected("\n".join(map(str, errors)), f"\n{setup.naming}{KEPT}")
            raise next((error for error in errors if not isinstance(error, Rejected)), refusal)
        if analysis.kind == "tests":
            _require_code_to_cover(hypotheses)
        trial = await trials.that_works(step, drafted, diagnosis) if needs_proof else drafted.changes
        diagnosis = diagnosis.replace(hypotheses=hypotheses, trial=trial)
        if not diagnosis.trial:
            await crashes.question(diagnosis, hypotheses)
        hypotheses = await tied_to_the_tests(job, toolbox.shell, diagnosis, step)
        return diagnosis.replace(
            hypotheses=hypotheses,
            small_fix=await _small_fix(job, submitted, tests, trial),
            trial_by_commands=await toolbox.command_edits.record() if diagnosis.trial else (),
            notes=submitted.notes,
            read=tuple(toolbox.read),
            callers=await callers_of_cited(job, hypotheses),
        )

    async def answer(submitted: SubmitAnswer, step: str) -> Diagnosis:
        return Diagnosis((), answer=await shown_answer(job, toolbox.shell, submitted, step))

    writes_tests = needs_proof or analysis.kind in ("tests", "test_repair")
    tests = earlier.prompt_section or (await _example(job, toolbox.reader, analysis.scope) if writes_tests else "")
    prompt = await build_prompt(job, tests, instruction=_INSTRUCTIONS.get(analysis.kind, ("prompt.md",)))
    goals: list[Goal[Any, Diagnosis]] = [Goal(SubmitDiagnosis, accept, earlier.fields), Goal(SubmitAnswer, answer, {})]
    diagnosis = await run_model_loop(job, prompt, toolbox, *(goals[::-1] if analysis.kind == "question" else goals))
    return Diagnosed(job.ledger.keep(diagnosis), earlier.fields.get("risk") or "low", diagnosis.answer is not None)


class _Trials:
    def __init__(self, job: Job) -> None:
        self._job = job
        self._failed: set[Workspace] = set()

    async def that_works(self, step: str, drafted: Workspace, diagnosis: Diagnosis) -> tuple[FileChange, ...]:
        """The edits outside tests, if they turn the reproduction green. If not, the model is shown why, once."""
        job = self._job
        trial = (await code_only(job.trees, drafted)).changes
        if not (trial and diagnosis.must_pass) or drafted in self._failed:
            return ()
        setup = await job.ledger.load(job.run.result(Prepared).setup)
        run = await run_tests(job, f"{step}/trial", setup, drafted, diagnosis.targets)
        results, red_anyway = statuses(run), red(statuses(diagnosis.red))
        failing = {
            it for it in red(results) if it not in red_anyway or any(overlap(it, one) for one in diagnosis.must_pass)
        }
        if passed(results) and not (failing or run.limit):
            return trial
        self._failed.add(drafted)
        raise Rejected(
            "your tests do not pass on your trial fix",
            ". Mend whichever is wrong. If the tests are right and the trial is only partial, submit again as it is.\n"
            + await describe_run(job, run, failing or None),
        )


async def _example(job: Job, reader: Reader, scope: tuple[str, ...]) -> str:
    issue = await job.ledger.load(job.run.started.issue)
    findings = await job.ledger.load(job.run.result(Searched).findings)
    understanding = await job.ledger.load(job.run.result(Understood).understanding)
    ranked = [path for pair in zip_longest(understanding.affected_tests, findings.tests) for path in pair if path]
    scope += tuple(symbol.name for symbol in understanding.edit_points[:1])
    if understanding.named and (namesake := namesake_test(understanding.named[0].path, await reader.paths())):
        scope += (namesake,)
    # Where the call graph and search agree on a file, a likelier-sounding test elsewhere is a distraction.
    scope += tuple(path for path in understanding.affected_tests[:1] if path in findings.tests[:3])
    return section("Existing tests", await example_tests(reader, ranked, issue.text, scope))


async def _small_fix(
    job: Job, submitted: SubmitDiagnosis, tests: Workspace, trial: tuple[FileChange, ...]
) -> SmallFix | None:
    named = dict.fromkeys([*map(posixpath.normpath, submitted.files), *(change.path for change in trial)])
    files = tuple(path for path in named if path not in tests.paths or holds_code_and_tests(path))
    paths = await job.trees.modes(tests.edited(trial))
    # A file that is not there, but has a namesake, is more likely a wrong path than a new file.
    names = set(map(posixpath.basename, paths))
    is_usable = (
        submitted.title.strip() and files and all(it in paths or posixpath.basename(it) not in names for it in files)
    )
    return (
        SmallFix(submitted.title, files, submitted.risk) if is_usable and submitted.risk in ("low", "medium") else None
    )


def _require_code_to_cover(hypotheses: tuple[Hypothesis, ...]) -> None:
    if not any(role_of(span.path) == "source" for each in hypotheses if each.confirmed for span in each.evidence):
        raise Rejected("give as evidence the source code that the new tests are to cover")


def _closed(path: str) -> str | None:
    return "it configures the tests, and is always judged as the base has it" if is_test_config(path) else None


async def _reproduced(job: Job, tests: Workspace, names: tuple[str, ...], criteria: int, step: str) -> Diagnosis:
    analyzed = job.run.result(Analyzed)
    if not analyzed.needs_proof:
        return Diagnosis(
            (), to_repair=await failing_on_base(job, step, names) if analyzed.kind == "test_repair" else None
        )
    named = await find_tests(names, list(tests.paths), Reader(job.trees, tests.base), Reader(job.trees, tests))
    if not named.targets:
        raise Rejected("name tests that are red on the base; if there can be none, give_up with ask_person")
    if criteria > 1 and len(names) != 1 and len(names) < criteria:
        raise Rejected(f'name a test for each of the {criteria} criteria, or "" where none can check it')
    setup = await job.ledger.load(job.run.result(Prepared).setup)
    found = await reproduce(job, f"{step}/reproduce", setup, tests, named.targets)
    if found.problem:
        raise Rejected(f"{found.problem}\n{await describe_run(job, found.run)}")
    checks = named.tests * criteria if len(names) == 1 else named.tests or found.must_pass
    return Diagnosis(
        (), tests.changes, named.targets, found.run, found.must_pass, tests_that_ran(checks[:criteria], found.run)
    )


HANDLERS: dict[Stage, Handler] = {Stage.DIAGNOSE: diagnose}
