"""The route, and the recovery from each class of failure. No plan and no model reply can change either table."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

from patchtrail_contracts import events as e
from patchtrail_contracts.failure import FailureClass
from patchtrail_contracts.run import Run, RunKind
from patchtrail_contracts.stages import Stage

#: The plan nodes or shards that a phase runs once for each, with those that each must wait for.
Nodes = Mapping[str | None, tuple[str, ...]]


def once(_: Run) -> Nodes:
    return {None: ()}


def if_pull_request(run: Run) -> Nodes:
    return once(run) if run.started.delivery.mode == "pull_request" else {}


def per_plan_node(run: Run) -> Nodes:
    return {node.id: node.after for node in run.result(e.Planned).nodes}


def per_shard(run: Run) -> Nodes:
    """Once a shard has confirmed a break, only the first one is still waited for."""
    shards, tested = run.result(e.TestsSelected).shards, run.records(e.ShardTested)
    is_refused = any(record.event.refuses for record in tested.values())
    return dict.fromkeys(shards[:1] if is_refused else shards, ())


def if_tests_ran(run: Run) -> Nodes:
    """A review goes on after a refusal, unless that came before the tests had a verdict."""
    return once(run) if run.find(e.TestsCompared) else {}


def if_challenging(run: Run) -> Nodes:
    return {} if run.settings.challenge == "off" else once(run)


def if_findings(run: Run) -> Nodes:
    challenged = run.find(e.Challenged)
    return once(run) if challenged and challenged.has_findings else {}


class Phase(NamedTuple):
    """Stages in order, each with the event that it must give. A phase starts when the one before is finished."""

    result_types: dict[Stage, type[e.Result]]
    nodes: Callable[[Run], Nodes] = once
    #: Whether it still runs when someone else's patch has been refused.
    despite_refusal: bool = False


FIX = (
    Phase({Stage.AUTHORIZE: e.Authorized}, if_pull_request),
    Phase({Stage.PREPARE: e.Prepared}),
    Phase({Stage.ANALYZE: e.Analyzed}),
    Phase({Stage.RECALL: e.Recalled}),
    Phase({Stage.SEARCH: e.Searched}),
    Phase({Stage.UNDERSTAND: e.Understood}),
    Phase({Stage.DIAGNOSE: e.Diagnosed}),
    Phase({Stage.FREEZE: e.PatchApplied}),
    Phase({Stage.PLAN: e.Planned}),
    Phase({Stage.CODE: e.Drafted, Stage.PATCH: e.PatchApplied}, per_plan_node),
    Phase({Stage.SELECT: e.TestsSelected}),
    Phase({Stage.TEST: e.ShardTested}, per_shard),
    Phase({Stage.COMPARE: e.TestsCompared}),
    Phase({Stage.CHALLENGE: e.Challenged}, if_challenging),
    Phase({Stage.WEIGH: e.Weighed}, if_findings),
    Phase({Stage.REVIEW: e.Reviewed}),
    Phase({Stage.DESCRIBE: e.Described}),
    Phase({Stage.EVALUATE: e.Evaluated}),
    Phase({Stage.PUBLISH: e.Published}),
)

CHECK = (
    Phase({Stage.PREPARE: e.Prepared}),
    Phase({Stage.PATCH: e.PatchApplied}),
    Phase({Stage.SELECT: e.TestsSelected}),
    Phase({Stage.TEST: e.ShardTested}, per_shard),
    Phase({Stage.COMPARE: e.TestsCompared}),
    Phase({Stage.REVIEW: e.Reviewed}),
    Phase({Stage.EVALUATE: e.Evaluated}, despite_refusal=True),
)

REVIEW = (
    *CHECK[:-1],
    Phase({Stage.CHALLENGE: e.Challenged}, if_tests_ran, despite_refusal=True),
    Phase({Stage.WEIGH: e.Weighed}, if_findings, despite_refusal=True),
    CHECK[-1],
)

INIT = (Phase({Stage.PREPARE: e.Prepared}),)

ROUTES = {RunKind.FIX: FIX, RunKind.CHECK: CHECK, RunKind.REVIEW: REVIEW, RunKind.INIT: INIT}

OFF_ROUTE: dict[Stage, type[e.Result]] = {
    Stage.CLASSIFY: e.Classified,
    Stage.REVERT: e.PatchesReverted,
    Stage.WRITE: e.FilesWritten,
}


class Recovery(NamedTuple):
    #: Where the next attempt starts; None is the stage that failed. Later patches are rolled back first.
    restart: Stage | None
    ask_first: bool = False


RECOVERY_POLICY = {
    FailureClass.IMPLEMENTATION: Recovery(Stage.PLAN),
    FailureClass.ROOT_CAUSE: Recovery(Stage.ANALYZE),
    FailureClass.TEST_SELECTION: Recovery(Stage.SEARCH),
    FailureClass.ENVIRONMENT: Recovery(None, ask_first=True),
    FailureClass.PERMISSION: Recovery(None, ask_first=True),
    FailureClass.REPEATED: Recovery(Stage.DIAGNOSE, ask_first=True),
}
#: An unclear failure widens the search first.
UNCLEAR = Recovery(Stage.SEARCH)
#: A finding's test joins the frozen ones, so the diagnosis is given again. Only the coder then calls a model.
MEND = Recovery(Stage.DIAGNOSE)


def route_of(run: Run) -> tuple[Phase, ...]:
    return ROUTES[run.kind]


def stages_of(run: Run) -> dict[Stage, type[e.Result]]:
    return {stage: kind for phase in route_of(run) for stage, kind in phase.result_types.items()}
