"""Each gate fails on a record that does not bear it out, although every stage said that all was well."""

import pytest

from patchtrail_contracts import events as e
from patchtrail_contracts.challenge import Finding
from patchtrail_contracts.failure import Failure
from patchtrail_contracts.settings import Settings
from patchtrail_contracts.stages import Stage
from patchtrail_contracts.verdict import FIX_GATES, Remark
from patchtrail_forge.pull_request.gate_table import with_gates
from patchtrail_forge.pull_request.phrases import Phrases
from patchtrail_services.evaluator.handler import evaluate
from patchtrail_services.pr_builder.handler import describe
from patchtrail_testing.labels import FROZEN, PATCHED
from tests.integration.reviewer.conftest import NEW, OLD, run_of

REGRESSION = Finding("regression", "Wrong.", "sum.py", 2, "true", "1", "2", "true")


async def unmet(bench, tamper=None):
    described = await bench.handle(Stage.DESCRIBE, describe)
    if tamper:
        await bench.given(Stage.DESCRIBE, await tamper(described))
    evaluated = await bench.handle(Stage.EVALUATE, evaluate)
    failed = [name for name, gate in evaluated.gates.items() if not gate.passed]
    assert bool(failed) == bool(evaluated.failure)
    return failed


async def test_a_sound_record_passes_six_gates_that_cite_their_events(recorded, ledger):
    bench = await recorded()
    assert await unmet(bench) == []
    history = await ledger.history(bench.id)
    gates = history[-1].event.gates
    assert tuple(gates) == FIX_GATES
    assert e.ShardTested in {type(history[seq - 1].event) for seq in gates["TEST"].events}
    assert all(gate.events for gate in gates.values())
    assert history[-1].hash in with_gates("Text", history[-1])


@pytest.mark.parametrize(
    ("gate", "record"),
    [
        ("ROOT", {"diagnosis": {"hypotheses": ()}}),
        ("ROOT", {"diagnosis": {"red": None}}),
        ("PATCH", {"edits": {"sum.py": "", "tests/test_negative.py": "def test_negative(): ...\n"}}),
        ("TEST", {"report": {"broken": (OLD,)}}),
        ("TEST", {"report": {"fixed": ()}}),
        ("TEST", {"report": {"fixed": (NEW, "tests/test_sum.py::test_never_run")}}),
        ("DIFF", {"plan": {"nodes": ()}}),
        ("DIFF", {"started": {"settings": Settings(max_changed_lines=1)}}),
        ("ACCEPT", {"review": {"approved": None}}),
        ("ACCEPT", {"challenge": {"findings": (REGRESSION,)}}),
        ("ACCEPT", {"challenge": {"findings": (REGRESSION.replace(ruling="matters"),)}}),
        ("ACCEPT", {"review": {"remarks": (Remark("scope", "model", "No.", True),)}}),
    ],
)
async def test_a_gate_fails_alone(recorded, gate, record):
    assert await unmet(await recorded(**record)) == [gate]


@pytest.mark.parametrize(
    ("label", "run"),
    [
        (FROZEN, {"new": "failed"}),
        (FROZEN, {"new": "skipped"}),
        (PATCHED, {"old": "failed"}),
        (PATCHED, {"old": "passed", "exit_status": 1}),
    ],
)
async def test_a_green_report_does_not_outweigh_its_runs(recorded, ledger, label, run):
    assert await unmet(await recorded(runs={label: run_of(ledger, **run)})) == ["TEST"]


async def test_a_reproduction_that_passed_on_the_base_proves_no_cause(recorded, ledger):
    assert await unmet(await recorded(diagnosis={"red": run_of(ledger, new="passed", old="failed")})) == ["ROOT"]


async def test_an_edit_after_the_tests_voids_them_and_the_review(recorded, ledger):
    bench = await recorded()
    late = await bench.resources.trees.changes((await bench.run()).workspace, {"sum.py": None})
    await bench.given(Stage.PATCH, e.PatchApplied(late, ledger.keep_bytes(b"")), "later")
    assert await unmet(bench) == ["TEST", "DIFF", "ACCEPT"]


@pytest.mark.parametrize(
    ("said", "instead"),
    [
        ("| `sum.py` | edited |\n", ""),
        ("`sum.py` |", "`other.py` |"),
        (NEW, OLD),
        ("sandbox: 2", "sandbox: 200"),
        (f"{NEW}` |", f"{NEW}` (3 cases) |"),
        ("passes |\n", "passes |\n\nAnd 4 more.\n"),
        ("- Tests run", f"- {Phrases().rewritten}\n- Tests run"),
    ],
)
async def test_a_description_that_strays_from_the_record_fails(recorded, ledger, said, instead):
    async def reworded(described):
        text = await ledger.load(described.pull_request)
        return described.replace(pull_request=ledger.keep(text.replace(body=text.body.replace(said, instead))))

    assert await unmet(await recorded(), reworded) == ["DESC"]


async def test_a_commit_other_than_the_tested_one_fails(recorded):
    async def swapped(described):
        return described.replace(commit="0" * 40)

    assert await unmet(await recorded(), swapped) == ["PATCH"]


async def test_a_check_that_stopped_early_keeps_its_owner(recorded, ledger):
    bench = await recorded(Stage.SELECT, started={"candidate": e.Candidate(ledger.keep_bytes(b""))})
    failure = Failure("tester", "No test command.")
    await bench.given(Stage.SELECT, e.StageFailed(failure=failure))
    evaluated = await bench.handle(Stage.EVALUATE, evaluate)
    assert evaluated.failure == failure
    assert {name: gate.passed for name, gate in evaluated.gates.items()} == {
        "PATCH": True,
        "TEST": False,
        "DIFF": False,
    }
