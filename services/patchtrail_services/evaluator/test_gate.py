"""The TEST gate: the tester's report, held against the runs behind it."""

from patchtrail_contracts import events as e
from patchtrail_contracts.stages import Stage
from patchtrail_services.evaluator.evidence import Evidence, counted, require


async def test(evidence: Evidence) -> str:
    selected = evidence.one(Stage.SELECT, e.TestsSelected)
    shards = evidence.each(Stage.TEST, e.ShardTested)
    compared = evidence.one(Stage.COMPARE, e.TestsCompared)
    evidence.require_current(Stage.TEST)
    require(set(shards) == set(selected.shards), "A shard of the selected tests was not run.")
    report = await evidence.load(compared.report)
    require(not report.broken, f"The patch breaks {counted(len(report.broken), 'test')}.")
    require(not report.still_red, f"The patch leaves {counted(len(report.still_red), 'required test')} red.")
    require(not compared.failure, "The tester refused the patch.")
    passed = {case.id for run in report.runs.values() for case in run.cases if case.status == "passed"}
    require(report.ran and passed, "No test passed.")
    require(passed.issuperset(report.fixed), "A test is reported as fixed, and no run shows it passing.")
    if not evidence.run.started.candidate and evidence.one(Stage.ANALYZE, e.Analyzed).kind in ("bug", "feature"):
        require(report.fixed, "No test is red on the base and green on the patch.")
    return f"{counted(len(report.ran), 'test')} ran: {len(report.fixed)} turned from red to green, and none broke."
