"""An issue has one run at a time and one open pull request, however often it is asked for."""

from contextlib import suppress
from dataclasses import replace

from patchtrail_contracts.base import digest
from patchtrail_contracts.errors import Refused
from patchtrail_contracts.events import Published
from patchtrail_contracts.run import Run
from patchtrail_contracts.settings import Topic
from patchtrail_forge.addresses import is_url
from patchtrail_forge.port import Forge, Pull
from patchtrail_gateway.context import GatewayContext
from patchtrail_gateway.forges import threads
from patchtrail_gateway.forges.fetch import issue_number, open_forge, project_for_pull
from patchtrail_gateway.run_request import RunRequest
from patchtrail_gateway.start_run import new_run_id, start, store_run_credentials


async def start_once(context: GatewayContext, request: RunRequest, idempotency_key: str | None) -> str:
    """Like `start`; but for a pull request, the issue's run is given if it is under way or its result is open."""
    remote = request.remote or request.repo
    opens_pull = request.mode == "pull_request" and is_url(remote)
    project = project_for_pull(context, remote, request.issue, request.forge) if opens_pull else None
    if not (project and (number := issue_number(project, request.issue))):
        return await start(context, request, idempotency_key)
    forge, account = open_forge(context, project, request.forge)
    name = account.site.reference(Topic(number))
    thread = await threads.read(context.ledger, project, name)
    event_id = f"start/{digest(idempotency_key.encode())}" if idempotency_key else None
    if event_id in thread.handled:
        return thread.handled[event_id]
    if thread.active:
        run_id = thread.active.id
        store_run_credentials(
            context, run_id, request if request.model == thread.active.started.model else replace(request, key=None)
        )
    elif in_review := await _in_review(forge, thread):
        run_id = in_review.id
    else:
        run_id = new_run_id(thread.next_key)
        with suppress(Refused):  # Someone who read the issue a moment earlier came first.
            await start(context, request, thread.next_key)
        await context.ledger.run(run_id)
    await threads.link(context.ledger, project, name, run_id, event_id)
    return run_id


async def _in_review(forge: Forge, thread: threads.Thread) -> Run | None:
    """The newest run whose pull request is open. A send-back that failed leaves an older one's so."""
    for run in thread.openers:
        if (pull := await pull_of(forge, run)) and pull.open:
            return run
    return None


async def pull_of(forge: Forge, run: Run) -> Pull | None:
    """The pull request that a run opened."""
    published, target = run.find(Published), run.started.delivery.target
    if not (target and published and published.branch):
        return None
    return await forge.pull_from(target.source, published.branch, target.branch)
