"""A person's verdict on a run that has ended: accept it, or send one of its artifacts back."""

from typing import Literal

from patchtrail_contracts.errors import BadInput, Refused
from patchtrail_contracts.events import Accepted, SentBack
from patchtrail_contracts.providers import ModelKeys
from patchtrail_contracts.run import Run
from patchtrail_contracts.stages import Stage
from patchtrail_gateway.context import GatewayContext
from patchtrail_gateway.fork import fork
from patchtrail_gateway.run_actions import append_user_action

Deliverable = Literal["hypothesis", "tests", "plan", "patch", "description"]
#: The stage that makes each deliverable. The diagnoser writes the tests, so that their author never sees the patch.
MADE_BY: dict[Deliverable, Stage] = {
    "hypothesis": Stage.DIAGNOSE,
    "tests": Stage.DIAGNOSE,
    "plan": Stage.PLAN,
    "patch": Stage.CODE,
    "description": Stage.DESCRIBE,
}


async def accept(context: GatewayContext, run_id: str) -> Run:
    def choose(run: Run) -> Accepted | None:
        if run.status != "completed":
            raise Refused(f"Run {run.id} is {run.status}; only a completed run can be accepted.")
        return None if run.verdict in ("accepted", "merged") else Accepted()

    return await append_user_action(context, run_id, choose)


async def send_back(
    context: GatewayContext, run: Run, artifact: Deliverable, reason: str, key: ModelKeys | None = None
) -> str:
    """The id of the child run. Saying the same again gives the same child."""
    if not (reason := reason.strip()):
        raise BadInput("The reason is empty; say what should be different.")
    if not run.ended:
        raise Refused(f"Run {run.id} is still {run.status}; let it finish or cancel it first.")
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
    child = await fork(
        context,
        run,
        MADE_BY[artifact],
        hint=hint,
        key=key,
        idempotency_key=f"send-back/{run.id}/{artifact}/{reason}",
        delivery=delivery.replace(mode="none") if delivery.mode == "in_place" else delivery,
    )
    await append_user_action(context, run.id, lambda now: None if now.redone_by == child else SentBack(artifact, child))
    return child
