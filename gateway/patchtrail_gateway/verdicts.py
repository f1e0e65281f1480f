"""A person's verdict on a run that has ended: accept it, or send one of its artifacts back."""

from typing import Literal

from patchtrail_contracts.errors import BadInput, Refused
from patchtrail_contracts.events import Accepted, SentBack
from patchtrail_contracts.fold import fold
from patchtrail_contracts.providers import ModelKeys
from patchtrail_contracts.run import Run
from patchtrail_contracts.stages import Stage
from patchtrail_gateway.context import GatewayContext
from patchtrail_gateway.fork import fork
from patchtrail_gateway.run_actions import append_user_action, require_ended
from patchtrail_gateway.start_run import new_run_id

Deliverable = Literal["hypothesis", "tests", "plan", "patch", "description"]
#: The stage that makes each deliverable. The diagnoser writes the tests, so that their author never sees the patch.
MADE_BY: dict[Deliverable, Stage] = {
    "hypothesis": Stage.DIAGNOSE,
    "tests": Stage.DIAGNOSE,
    "plan": Stage.PLAN,
    "patch": Stage.CODE,
    "description": Stage.DESCRIBE,
}


def require_seen(run: Run, version: int | None) -> None:
    """Nobody replaces a verdict that was given after they last looked at the run."""
    if version is not None and version < run.version and run.verdict:
        verdict = run.verdict.replace("_", " ")
        raise Refused(f"Run {run.id} was {verdict} since you opened it; look at it again before you decide.")


async def accept(context: GatewayContext, run_id: str, seen: int | None = None) -> Run:
    def choose(run: Run) -> Accepted | None:
        if run.status != "completed":
            raise Refused(f"Run {run.id} is {run.status}; only a completed run can be accepted.")
        if run.verdict in ("accepted", "merged"):
            return None
        require_seen(run, seen)
        return Accepted()

    return await append_user_action(context, run_id, choose)


async def send_back(
    context: GatewayContext, run: Run, artifact: Deliverable, reason: str, key: ModelKeys | None = None
) -> str:
    """The id of the child run. Saying the same again gives the same child, unless that has failed or was cancelled."""
    if not (reason := reason.strip()):
        raise BadInput("The reason is empty; say what should be different.")
    require_ended(run)
    if run.verdict == "merged":
        raise Refused(f"The pull request of run {run.id} is merged; open a new issue.")
    if run.status == "completed" and (target := run.started.delivery.target) and target.pull:
        raise Refused(f"Run {run.id} is a follow-up that is already pushed; ask for the change in a review there.")
    # No model writes the description, so there the reason is not an instruction: the pr-builder quotes it.
    hint = reason
    if artifact != "description":
        earlier = [(await context.ledger.load(note)).text for note in run.guidance]
        hint = "\n".join([*earlier, f"I sent back the {artifact}: {reason}"])
    # The parent's edits may still be in the working tree, so the child's wait for `apply`.
    delivery = run.started.delivery
    request_key = f"send-back/{run.id}/{artifact}/{reason}"
    while history := await context.ledger.history(earlier_child := new_run_id(request_key)):
        if fold(history).status not in ("failed", "cancelled"):
            break
        request_key = f"send-back/after/{earlier_child}"
    child = await fork(
        context,
        run,
        MADE_BY[artifact],
        hint=hint,
        key=key,
        idempotency_key=request_key,
        delivery=delivery.replace(mode="none") if delivery.mode == "in_place" else delivery,
    )
    await append_user_action(context, run.id, lambda now: None if now.redone_by == child else SentBack(artifact, child))
    return child
