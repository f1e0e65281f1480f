"""The record of a finished fix, for the last three services to judge."""

import pytest

from patchtrail_contracts import artifacts, test_results
from patchtrail_contracts import events as e
from patchtrail_contracts.challenge import Challenge
from patchtrail_contracts.sandbox import Environment
from patchtrail_contracts.stages import Stage
from patchtrail_contracts.verdict import Review
from patchtrail_runtime.job import Resources
from patchtrail_testing.labels import BASE, FROZEN, PATCHED
from patchtrail_workspace.objects import File
from tests.support.handler_harness import HandlerHarness
from tests.support.repos import make_repo

OLD, NEW = "tests/test_sum.py::test_zero", "tests/test_negative.py::test_negative"


def run_of(ledger, exit_status=None, **statuses):
    cases = tuple(test_results.TestCase({"old": OLD, "new": NEW}[name], status) for name, status in statuses.items())
    status = int("failed" in statuses.values()) if exit_status is None else exit_status
    return test_results.TestRun("pytest", status, cases, ledger.keep_bytes(b"log"), 0.1)


@pytest.fixture
def recorded(ledger, trees, cache, tmp_path):
    """Records a run up to a stage. Each keyword replaces fields of the artifact of that name."""

    async def record(until=Stage.DESCRIBE, *, base=None, edits=None, runs=None, started=None, **changed):
        def kept(name, artifact):
            return ledger.keep(artifact.replace(**changed.get(name, {})))

        async def applied(files):
            files = {path: None if text is None else File(text.encode()) for path, text in files.items()}
            changes = await trees.changes((await bench.run()).workspace, files)
            return e.PatchApplied(changes, ledger.keep_bytes(b""))

        repo = tmp_path / "repo"
        if not repo.exists():
            make_repo(repo, {"sum.py": "def add(a, b):\n    return abs(a) + b\n"} | (base or {}))
        issue = artifacts.Issue("Wrong sum", "add(-1, 1) is 2").replace(**changed.get("issue", {}))
        bench = await HandlerHarness(Resources(ledger, trees, None, cache)).start(repo, issue=issue, **(started or {}))
        edits = edits or {"sum.py": "def add(a, b):\n    return a + b\n"}
        kind = changed.get("analysis", {}).get("kind", "bug")
        analysis = artifacts.Analysis(kind, "Negative numbers add up wrongly.", "", (), (), "low")
        span, log = artifacts.Span("sum.py", 2, 2), ledger.keep_bytes(b"")
        hypothesis = artifacts.Hypothesis("`add` drops the sign.", (span,), "true", True, log)
        frozen = await applied({"tests/test_negative.py": "def test_negative():\n    assert add(-1, 1) == 0\n"})
        diagnosis = artifacts.Diagnosis((hypothesis,), frozen.changes, (NEW,), run_of(ledger, new="failed"), (NEW,))
        plan = artifacts.Plan("Keep the sign in add", (artifacts.TaskNode("n", "", "", tuple(edits), (), "low"),))
        green = run_of(ledger, old="passed")
        runs = {BASE: green, PATCHED: green, FROZEN: run_of(ledger, new="passed")} | (runs or {})
        report = test_results.TestReport((NEW, OLD), (NEW,), (), ())
        route = [
            (Stage.PREPARE, e.Prepared(ledger.keep(test_results.TestSetup("pytest", "pytest", Environment()))), None),
            (Stage.ANALYZE, e.Analyzed(kept("analysis", analysis), kind), None),
            (Stage.DIAGNOSE, e.Diagnosed(kept("diagnosis", diagnosis)), None),
            (Stage.FREEZE, frozen, None),
            (Stage.PLAN, e.Planned(kept("plan", plan), (e.NodeOrder("n", (), "low"),)), None),
            (Stage.CODE, e.Drafted(kept("draft", artifacts.Draft("Stop taking the absolute value.", ()))), "n"),
            (Stage.PATCH, edits, "n"),
            (Stage.SELECT, e.TestsSelected(ledger.keep(test_results.Selection({"1": ()})), ("1",)), None),
            (Stage.TEST, e.ShardTested(ledger.keep(test_results.ShardRuns(runs))), "1"),
            (Stage.COMPARE, e.TestsCompared(kept("report", report)), None),
            (Stage.CHALLENGE, e.Challenged(kept("challenge", Challenge("Tried negative numbers."))), None),
            (Stage.REVIEW, e.Reviewed(kept("review", Review((), approved=True))), None),
        ]
        for stage, result, node in route:
            if stage is until:
                break
            await bench.given(stage, await applied(result) if stage is Stage.PATCH else result, node)
        return bench

    return record
