"""The TEST gate: the tester's report, held against the runs behind it."""

from collections.abc import Sequence

from patchtrail_code.languages.file_roles import role_of
from patchtrail_contracts import events as e
from patchtrail_contracts.stages import Stage
from patchtrail_contracts.test_results import ShardRuns, TestReport
from patchtrail_forge.pull_request.phrases import Count
from patchtrail_services.evaluator.evidence import Evidence, counted, require
from patchtrail_testing.ids import covers
from patchtrail_testing.labels import BASE, BEFORE, FROZEN, PATCHED
from patchtrail_testing.results import Statuses, exit_agrees, passed, red, statuses


async def test(evidence: Evidence) -> str:
    selected = evidence.one(Stage.SELECT, e.TestsSelected)
    tested = evidence.each(Stage.TEST, e.ShardTested)
    compared = evidence.one(Stage.COMPARE, e.TestsCompared)
    evidence.require_current(Stage.TEST)
    require(set(tested) == set(selected.shards), "A shard of the selected tests was not run.")
    report = await evidence.load(compared.report)
    shards = [await evidence.load(shard.runs) for shard in tested.values()]
    require(not report.broken, f"The patch breaks {Count(len(report.broken)):test}.")
    require(not report.still_red, f"The patch leaves {Count(len(report.still_red)):required test} red.")
    _require_sound_runs(shards, report)
    await _require_proof(evidence, shards, report)
    require(not compared.failure, "The tester refused the patch.")
    sentence = evidence.words.test_gate if report.fixed else evidence.words.test_gate_unproven
    return counted(sentence, ran=len(report.ran), fixed=len(report.fixed))


def _require_sound_runs(shards: Sequence[ShardRuns], report: TestReport) -> None:
    for run in (shard.runs[label] for shard in shards for label in BEFORE if label in shard.runs):
        require(not run.limit, f"A run on the patch went over the {run.limit} limit.")
        require(exit_agrees(run), "A run's exit status is not what its tests reported.")
    turned_red = passed(_results(shards, BASE)) & red(_results(shards, PATCHED))
    require(turned_red <= {*report.flaky, *report.changed_expectations}, "A test turned red, and the report omits it.")


async def _require_proof(evidence: Evidence, shards: Sequence[ShardRuns], report: TestReport) -> None:
    green = {test for label in BEFORE for test in passed(_results(shards, label))}
    is_shown = all(fixed in green or any(covers(fixed, test) for test in green) for fixed in report.fixed)
    require(is_shown, "A test is reported as fixed, and no run shows it passing.")
    if candidate := evidence.run.started.candidate:
        changes_code = any(role_of(path) == "source" for path in evidence.run.workspace.paths)
        require(green or not changes_code, "No test passed on the patch.")
        diagnosis = candidate.against
    else:
        needs_proof = evidence.one(Stage.ANALYZE, e.Analyzed).needs_proof
        require(report.fixed or not needs_proof, "No test is red on the base and green on the patch.")
        diagnosis = evidence.one(Stage.DIAGNOSE, e.Diagnosed).diagnosis
    frozen = passed(_results(shards, FROZEN))
    for target in (await evidence.load(diagnosis)).must_pass if diagnosis else ():
        require(any(covers(target, test) for test in frozen), "The frozen reproduction did not pass on the patch.")


def _results(shards: Sequence[ShardRuns], label: str) -> Statuses:
    return statuses(*(shard.runs.get(label) for shard in shards))
