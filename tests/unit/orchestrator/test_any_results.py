"""Whatever workers and people answer, and in whatever order, no stage is skipped and every run ends."""

import random
from collections import Counter
from datetime import UTC, datetime
from itertools import pairwise

from patchtrail_contracts import events as e
from patchtrail_contracts.base import Blob, Ref
from patchtrail_contracts.failure import Failure, FailureClass
from patchtrail_contracts.fold import evolve, fold
from patchtrail_contracts.record import Record
from patchtrail_contracts.sandbox import Environment
from patchtrail_contracts.settings import Delivery, Identity, Settings, Snapshot
from patchtrail_contracts.stages import Stage
from patchtrail_contracts.verdict import FIX_GATES, Gate, Rollback
from patchtrail_contracts.workspace import Conflict, FileChange, FileVersion, FileWrite
from patchtrail_services.orchestrator.handler import next_entries

REF, BLOB = Ref("0"), Blob("0")
# Written out, so that a change to the route table has to be made here too.
STAGES = [
    "prepare",
    "analyze",
    "recall",
    "search",
    "understand",
    "diagnose",
    "freeze",
    "plan",
    "code",
    "patch",
    "select",
    "test",
    "compare",
    "challenge",
    "review",
]
STAGES += ["describe", "evaluate", "publish"]


class World:
    def __init__(self, seed):
        self.random = random.Random(seed)
        self.trouble = self.random.choice([0, 0.02, 0.05, 0.2])
        delivery = Delivery(self.random.choice(["branch", "in_place", "pull_request"]))
        started = e.RunStarted("repo", Snapshot("c", "t"), REF, Settings(), Environment(), delivery, Identity("", ""))
        self.records = [self.record(started, 1, None)]
        self.run = fold(self.records)
        self.in_flight = []

    @staticmethod
    def record(event, seq, cause):
        return Record("run", seq, "", cause, "", "", datetime.now(UTC), "", event)

    def append(self, event, cause=None):
        self.records.append(self.record(event, len(self.records) + 1, cause))
        self.run = evolve(self.run, self.records[-1])
        if isinstance(event, e.Requested):
            self.in_flight.append(self.records[-1])

    def unlucky(self):
        return self.random.random() < self.trouble

    def play(self):
        for _ in range(3000):
            for entry in next_entries(self.run, self.run.version):
                self.append(entry.event)
            if self.run.ended:
                return
            if self.run.status == "waiting":
                patient = self.run.questions < 4
                self.append(e.Answered(agreed=self.random.random() < 0.7) if patient else e.CancelRequested())
            elif self.unlucky() and self.random.random() < 0.1:
                self.append(e.CancelRequested())
            else:
                # Superseded requests are answered too, late; and several results may land between two decisions.
                for _ in range(self.random.randint(1, min(2, len(self.in_flight)))):
                    request = self.in_flight.pop(self.random.randrange(len(self.in_flight)))
                    self.append(self.any_result(request.event), request.seq)
        raise AssertionError("the run did not end")

    def any_result(self, request):
        if not self.unlucky():
            return self.right_result(request)
        failure = Failure(request.stage.service, "It failed.", self.random.choice([None, *FailureClass]))
        return self.random.choice(
            [
                e.StageFailed(failure=failure),
                e.StageFailed(failure=failure),
                self.right_result(request).replace(failure=failure),
                self.right_result(request).replace(failure=failure),
                e.StageFailed(self.random.choice(["error", "max_iterations", "completed"]), failure=failure),
                self.right_result(e.Requested(self.random.choice([s for s in Stage if s is not Stage.WRITE]))),
            ]
        )

    def right_result(self, request):
        pick = self.random
        if request.stage is Stage.WRITE:
            paths = tuple(write.path for write in request.writes)
            return e.FilesWritten((), (Conflict(paths[0], "changed"),)) if self.unlucky() else e.FilesWritten(paths)
        ids = [f"T{number}" for number in range(0 if self.unlucky() else pick.randint(1, 3))]
        nodes = [
            e.NodeOrder(i, tuple(o for o in ids if o < i or self.unlucky()), pick.choice(["low"] * 5 + ["high"]))
            for i in ids
        ]
        change = FileChange(f"file-{pick.random()}", None, FileVersion(BLOB))
        stale = self.run.stale_patches
        undone = tuple(change.undone() for patch in stale for change in patch.event.changes)
        return {
            Stage.AUTHORIZE: e.Authorized(),
            Stage.PREPARE: e.Prepared(REF),
            Stage.ANALYZE: e.Analyzed(REF, "bug"),
            Stage.RECALL: e.Recalled(REF),
            Stage.SEARCH: e.Searched(REF),
            Stage.UNDERSTAND: e.Understood(REF),
            Stage.DIAGNOSE: e.Diagnosed(REF),
            Stage.FREEZE: e.PatchApplied((change,), BLOB),
            Stage.PLAN: e.Planned(REF, tuple(nodes)),
            Stage.CODE: e.Drafted(REF),
            Stage.PATCH: e.PatchApplied((change,), BLOB),
            Stage.SELECT: e.TestsSelected(REF, tuple(ids)),
            Stage.TEST: e.ShardTested(REF, refuses=self.unlucky()),
            Stage.COMPARE: e.TestsCompared(REF),
            Stage.CHALLENGE: e.Challenged(REF, has_findings=pick.random() < 0.5),
            Stage.WEIGH: e.Weighed(REF),
            Stage.REVIEW: e.Reviewed(REF),
            Stage.DESCRIBE: e.Described(REF, REF, "commit", BLOB),
            Stage.EVALUATE: e.Evaluated({g: Gate(not self.unlucky(), "") for g in FIX_GATES if not self.unlucky()}),
            Stage.PUBLISH: e.Published(),
            Stage.CLASSIFY: e.Classified(pick.choice(list(FailureClass)), REF, pick.random() < 0.9),
            Stage.REVERT: e.PatchesReverted(tuple(patch.seq for patch in stale), undone, BLOB),
            Stage.FINALIZE: e.RunEnded(self.run.rollback),
        }[request.stage]


def assert_proven(run):
    """Every stage stands with no failure, each asked for after the one before had answered, and all gates passed."""
    by_stage = {name: [r for (stage, _), r in run.results.items() if stage == name] for name in STAGES[:-1]}
    assert all(records and not any(r.event.failure for r in records) for records in by_stage.values())
    # A person's answer has the environment prepared again, and nodes are coded and patched in turn.
    for earlier, later in pairwise(STAGES[1:-1]):
        last = min if earlier == "code" else max
        assert last(r.seq for r in by_stage[earlier]) < min(r.cause for r in by_stage[later])
    nodes = run.result(e.Planned).nodes
    assert {node.id for node in nodes} == run.records(e.PatchApplied, Stage.PATCH).keys()
    assert {node.id for node in nodes if node.risk == "high"} <= run.approved
    assert [run.result(e.Evaluated).gates[name].passed for name in FIX_GATES] == [True] * 6
    assert not run.stale_patches
    assert run.challenge and not run.failed


def test_no_run_is_published_with_a_stage_skipped_and_every_run_ends():
    endings = Counter()
    for seed in range(1500):
        world = World(seed)
        world.play()
        run = world.run
        endings[run.stopped.stop_reason, run.attempt > 1] += 1
        for record in world.records:
            if record.event == e.Requested(Stage.PUBLISH):
                assert_proven(fold(world.records[: record.seq]))
        if run.status == "completed":
            assert run.find(e.Published), seed
            assert run.started.delivery.mode != "in_place" or run.written == run.workspace
        elif run.status == "failed":
            assert run.stopped.failure.service, seed
            assert run.stopped.failure.kind, seed
        assert sum(isinstance(record.event, e.Stopped) for record in world.records) == 1
        assert next_entries(run, run.version) == []
    assert all(endings[reason, True] for reason in ("completed", "error", "max_iterations", "aborted"))


def test_a_state_that_cannot_be_decided_ends_as_the_orchestrators_failure():
    world = World(0)
    world.run = world.run.replace(results={("no such stage", None): world.record(e.Authorized(), 2, None)})
    stopped, finalize = (entry.event for entry in next_entries(world.run, 1))
    assert (stopped.stop_reason, stopped.failure.service) == ("error", "orchestrator")
    assert finalize == e.Requested(Stage.FINALIZE)


def test_writes_that_may_have_happened_and_cannot_be_taken_back_are_a_failed_rollback():
    world = World(0)
    world.run = world.run.replace(started=world.run.started.replace(delivery=Delivery("in_place")))
    write = FileWrite("auth.py", (None,), FileVersion(BLOB))
    world.append(e.WriteRequested(Stage.WRITE, purpose="sync", writes=(write,)))
    for _ in ("sync", "restore"):
        world.append(e.StageFailed(failure=Failure("publisher", "The disk is gone.")), world.run.version)
        for entry in next_entries(world.run, world.run.version):
            world.append(entry.event)
    assert world.run.rollback == Rollback("failed", (), (Conflict("auth.py", "The disk is gone."),))


def answering_until(world, stage):
    """Gives right results until `stage` is requested."""
    world.trouble = 0
    while True:
        for entry in next_entries(world.run, world.run.version):
            world.append(entry.event)
        if world.run.asked:
            world.append(e.Answered())
        elif any(request.stage is stage for request in world.run.open.values()):
            return
        else:
            seq, request = min(world.run.open.items())
            world.append(world.right_result(request), seq)


def decided(world):
    events = [entry.event for entry in next_entries(world.run, world.run.version)]
    for event in events:
        world.append(event)
    return events


def test_the_first_confirmed_break_drops_every_other_shard_but_the_first():
    world = World(0)
    answering_until(world, Stage.SELECT)
    world.append(e.TestsSelected(REF, ("1", "2", "3")), max(world.run.open))
    decided(world)
    first, second, third = world.run.open
    world.append(e.ShardTested(REF, refuses=True), second)
    assert (world.run.wants(first), world.run.wants(third), decided(world)) == (True, False, [])
    world.append(e.ShardTested(REF), first)
    assert decided(world) == [e.Requested(Stage.COMPARE)]


def test_only_an_approval_allows_a_rule_and_a_new_command_is_always_prepared():
    for answer, allow in ((e.Answered(agreed=False), ()), (e.Answered(agreed=True), ("not-run",))):
        world = World(0)
        world.append(e.Asked(Failure("tester", "Go on without them?", FailureClass.ENVIRONMENT, rule="not-run")))
        world.append(answer)
        assert world.run.settings.allow == allow
    world = World(0)
    answering_until(world, Stage.CODE)
    world.append(e.StageFailed(paused=True, failure=Failure("coder", "No key.")), max(world.run.open))
    decided(world)
    world.append(e.Answered(test="pytest"))
    assert decided(world)[-1] == e.Requested(Stage.PREPARE)
