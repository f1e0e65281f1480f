"""The route, and the way out of each class of failure. No plan and no model reply can change either table."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

from patchtrail_contracts import events as e
from patchtrail_contracts.failure import FailureClass
from patchtrail_contracts.run import Run
from patchtrail_contracts.stages import Stage

#: The pieces that a leg runs once for each, with the pieces that each must wait for.
Pieces = Mapping[str | None, tuple[str, ...]]


def once(_: Run) -> Pieces:
    return {None: ()}


def if_pull_request(run: Run) -> Pieces:
    return once(run) if run.started.delivery.mode == "pull_request" else {}


def per_plan_node(run: Run) -> Pieces:
    return {node.id: node.after for node in run.result(e.Planned).nodes}


def per_shard(run: Run) -> Pieces:
    return dict.fromkeys(run.result(e.TestsSelected).shards, ())


class Leg(NamedTuple):
    """Stages in order, each with the event that it must give. A leg starts when the one before is finished."""

    gives: dict[Stage, type[e.Result]]
    pieces: Callable[[Run], Pieces] = once


FIX = (
    Leg({Stage.AUTHORIZE: e.Authorized}, if_pull_request),
    Leg({Stage.PREPARE: e.Prepared}),
    Leg({Stage.ANALYZE: e.Analyzed}),
    Leg({Stage.RECALL: e.Recalled}),
    Leg({Stage.SEARCH: e.Searched}),
    Leg({Stage.UNDERSTAND: e.Understood}),
    Leg({Stage.DIAGNOSE: e.Diagnosed}),
    Leg({Stage.FREEZE: e.PatchApplied}),
    Leg({Stage.PLAN: e.Planned}),
    Leg({Stage.CODE: e.Drafted, Stage.PATCH: e.PatchApplied}, per_plan_node),
    Leg({Stage.SELECT: e.TestsSelected}),
    Leg({Stage.TEST: e.ShardTested}, per_shard),
    Leg({Stage.COMPARE: e.TestsCompared}),
    Leg({Stage.REVIEW: e.Reviewed}),
    Leg({Stage.DESCRIBE: e.Described}),
    Leg({Stage.EVALUATE: e.Evaluated}),
    Leg({Stage.PUBLISH: e.Published}),
)

CHECK = (
    Leg({Stage.PREPARE: e.Prepared}),
    Leg({Stage.PATCH: e.PatchApplied}),
    Leg({Stage.SELECT: e.TestsSelected}),
    Leg({Stage.TEST: e.ShardTested}, per_shard),
    Leg({Stage.COMPARE: e.TestsCompared}),
    Leg({Stage.REVIEW: e.Reviewed}),
    Leg({Stage.EVALUATE: e.Evaluated}),
)

OFF_ROUTE: dict[Stage, type[e.Result]] = {
    Stage.CLASSIFY: e.Classified,
    Stage.REVERT: e.PatchesReverted,
    Stage.WRITE: e.FilesWritten,
}


class WayOut(NamedTuple):
    #: Where the next attempt starts; None is the stage that failed. Later patches are rolled back first.
    restart: Stage | None
    ask_first: bool = False


WAYS_OUT = {
    FailureClass.IMPLEMENTATION: WayOut(Stage.PLAN),
    FailureClass.ROOT_CAUSE: WayOut(Stage.ANALYZE),
    FailureClass.TEST_SELECTION: WayOut(Stage.SEARCH),
    FailureClass.ENVIRONMENT: WayOut(None, ask_first=True),
    FailureClass.PERMISSION: WayOut(None, ask_first=True),
    FailureClass.REPEATED: WayOut(Stage.DIAGNOSE, ask_first=True),
}
#: An unclear failure widens the search first.
UNCLEAR = WayOut(Stage.SEARCH)


def route_of(run: Run) -> tuple[Leg, ...]:
    return CHECK if run.started.candidate else FIX


def stages_of(run: Run) -> dict[Stage, type[e.Result]]:
    return {stage: kind for leg in route_of(run) for stage, kind in leg.gives.items()}
