"""The TEST gate: the tester's report, held against the runs behind it."""

from collections.abc import Sequence

from patchtrail_code.languages.file_roles import is_prose
from patchtrail_contracts import events as e
from patchtrail_contracts.stages import Stage
from patchtrail_contracts.test_results import ShardRuns, TestReport
from patchtrail_forge.pull_request.claims import proof_of_tests
from patchtrail_forge.pull_request.phrases import Count
from patchtrail_services.evaluator.evidence import Evidence, counted, require
from patchtrail_testing.ids import covers
from patchtrail_testing.labels import BASE, BROKEN, FROZEN, IN_A_ROW, ON_THE_PATCH, PATCHED
from patchtrail_testing.results import Statuses, exit_agrees, passed, red, statuses


async def test(evidence: Evidence) -> str:
    selected = evidence.one(Stage.SELECT, e.TestsSelected)
    tested = evidence.each(Stage.TEST, e.ShardTested)
    compared = evidence.one(Stage.COMPARE, e.TestsCompared)
    evidence.require_current(Stage.TEST)
    report = await evidence.load(compared.report)
    shards = [await evidence.load(shard.runs) for shard in tested.values()]
    if report.redone_unsharded:
        shards = [ShardRuns(report.runs)]
    require(not report.broken, f"The patch breaks {Count(len(report.broken)):test}.")
    require(not report.still_red, f"The patch leaves {Count(len(report.still_red)):required test} red.")
    require(not (compared.failure and report.ended_early), "The tester refused the patch.")
    require(set(tested) == set(selected.shards), "A shard of the suite was not run.")
    _require_sound_runs(shards, report)
    await _require_proof(evidence, shards, report)
    require(not compared.failure, "The tester refused the patch.")
    sentence = evidence.words.test_gate if report.fixed else evidence.words.test_gate_unproven
    said = [counted(sentence, ran=len(report.ran), fixed=len(report.fixed))]
    if not evidence.run.started.candidate and (proven := await _proof_of_tests(evidence, report)):
        said = [counted(evidence.words.test_gate_none_broke, ran=len(report.ran)), proven]
    for caveat, tests in (
        (evidence.words.test_gate_red, report.failing_on_base),
        (evidence.words.test_gate_not_run, report.not_run),
    ):
        said += [counted(caveat, count=len(tests))] if tests else []
    return " ".join(said)


def _require_sound_runs(shards: Sequence[ShardRuns], report: TestReport) -> None:
    for run in (shard.runs[label] for shard in shards for label in ON_THE_PATCH if label in shard.runs):
        require(not run.limit, f"A run on the patch went over the {run.limit} limit.")
        require(exit_agrees(run), "A run's exit status is not what its tests reported.")
    excused = {*report.flaky, *report.changed_expectations, *report.follow_renames, *report.allowed, *report.repaired}
    excused |= set(report.follow_dependencies)
    turned_red = passed(_results(shards, BASE)) & red(_results(shards, PATCHED))
    require(turned_red <= excused, "A test turned red, and the report omits it.")
    unnamed = red(_results(shards, PATCHED)) - excused - {*report.failing_on_base, *report.not_run, *report.fixed}
    require(not unnamed, "A test is red on the patch, and the report omits it.")


async def _require_proof(evidence: Evidence, shards: Sequence[ShardRuns], report: TestReport) -> None:
    green = {test for label in ON_THE_PATCH for test in passed(_results(shards, label))}
    is_shown = all(fixed in green or any(covers(fixed, test) for test in green) for fixed in report.fixed)
    require(is_shown, "A test is reported as fixed, and no run shows it passing.")
    require(green or all(map(is_prose, evidence.run.workspace.paths)), "No test passed on the patch.")
    if not evidence.run.started.candidate:
        needs_proof = evidence.one(Stage.ANALYZE, e.Analyzed).needs_proof
        require(report.fixed or not needs_proof, "No test is red on the base and green on the patch.")
        evidence.one(Stage.DIAGNOSE, e.Diagnosed)
    diagnosis = evidence.run.frozen_diagnosis
    frozen = passed(_results(shards, FROZEN))
    for target in (await evidence.load(diagnosis)).must_pass if diagnosis else ():
        require(any(covers(target, test) for test in frozen), "The frozen reproduction did not pass on the patch.")


async def _proof_of_tests(evidence: Evidence, report: TestReport) -> str:
    """Where the work is on the tests themselves, requires the runs that prove it, and says what they show."""
    kind = evidence.one(Stage.ANALYZE, e.Analyzed).kind
    failing = (await evidence.load(evidence.one(Stage.DIAGNOSE, e.Diagnosed).diagnosis)).to_repair
    if kind == "test_repair":
        require(failing and failing.tests == report.repaired, "No test that failed on the base is repaired.")
        runs = [statuses(run) for label, run in report.runs.items() if label.startswith(IN_A_ROW)]
        is_green = all(any(covers(test, it) for it in passed(run)) for run in runs for test in report.repaired)
        require(is_green and len(runs) == report.passes_in_a_row > 0, "The repaired tests did not pass in a row.")
    if kind == "tests":
        runs = [statuses(run) for label, run in report.runs.items() if label.startswith(BROKEN)]
        noticing = sum(not red(run).isdisjoint(report.new_tests) for run in runs)
        require(noticing >= len(report.breaks_noticed) > 0, "No run shows a new test failing on broken code.")
    return proof_of_tests(report, failing, evidence.words)


def _results(shards: Sequence[ShardRuns], label: str) -> Statuses:
    return statuses(*(shard.runs.get(label) for shard in shards))
