"""Records the intent and the outcome of the operations that a client performs in its own checkout."""

from typing import Literal

from patchtrail_contracts.checkout_operations import CheckoutOperation, CheckoutOutcome
from patchtrail_contracts.checkout_writes import writes_to_apply, writes_towards
from patchtrail_contracts.errors import NotFound, Refused
from patchtrail_contracts.events import Event, Requested, Result, WriteRequested
from patchtrail_contracts.run import Run
from patchtrail_contracts.stages import ORCHESTRATOR, Stage
from patchtrail_gateway.context import PRODUCER, GatewayContext
from patchtrail_gateway.run_actions import append_user_action, require_ended
from patchtrail_ledger.client import Entry
from patchtrail_workspace.checkout_operations import operation_for, result_of


async def request_writes(
    context: GatewayContext, run_id: str, purpose: Literal["apply", "rollback"], merge: bool, checkout: str
) -> Run:
    """Record the intent to put a run's edits into a checkout, or to take them out. The client does the writing."""

    def choose(run: Run) -> Event:
        require_ended(run)
        if purpose == "apply" and run.status != "completed":
            raise Refused(f"Run {run.id} did not pass its gates, so it has nothing to apply.")
        if (run.written.changes or run.unconfirmed) and checkout != (holder := run.applied_to or run.started.repo):
            raise Refused(f"The edits of run {run.id} are in {holder}; roll them back there, with --repo.")
        writes = writes_to_apply(run) if purpose == "apply" else writes_towards(run, run.workspace.base)
        return WriteRequested(Stage.WRITE, purpose=purpose, writes=writes, merge=merge, checkout=checkout)

    return await append_user_action(context, run_id, choose)


def client_requests(run: Run) -> dict[int, Requested]:
    return {seq: request for seq, request in run.open.items() if run.is_for_client(request)}


async def operation(context: GatewayContext, run: Run, seq: int) -> CheckoutOperation:
    return await operation_for(context.ledger, context.trees, run, _client_request(run, seq))


async def record_outcome(context: GatewayContext, run: Run, seq: int, outcome: CheckoutOutcome) -> Result:
    result = await result_of(context.ledger, context.trees, run, _client_request(run, seq), outcome)
    trace = (await context.ledger.history(run.id))[seq - 1].trace
    entry = Entry(result, f"{seq}/result", "" if run.ended else ORCHESTRATOR, seq)
    await context.ledger.append(run.id, [entry], producer=PRODUCER, trace=trace)
    return result


def _client_request(run: Run, seq: int) -> Requested:
    request = client_requests(run).get(seq)
    if request is None:
        raise NotFound(f"Run {run.id} has no open checkout operation {seq}.")
    return request
