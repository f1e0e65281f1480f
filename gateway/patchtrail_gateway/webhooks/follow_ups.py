"""A follow-up is a child run that starts from a pull request's head and adds one commit to it."""

import asyncio
import re
from contextlib import suppress

from patchtrail_contracts.artifacts import UnreadPicture
from patchtrail_contracts.errors import NotFound, Unavailable
from patchtrail_contracts.events import Published
from patchtrail_contracts.run import Run
from patchtrail_contracts.settings import Target
from patchtrail_contracts.stages import Stage
from patchtrail_forge.port import Pull
from patchtrail_gateway import run_actions
from patchtrail_gateway.context import RUN_ID_LENGTH, GatewayContext
from patchtrail_gateway.forges import threads
from patchtrail_gateway.forges.fetch import account_for, download
from patchtrail_gateway.fork import fork
from patchtrail_gateway.issues import MAX_CHARACTERS, issue_from_text, rendered

LONGEST_WAIT_S = 300
_RUN_ID = re.compile(f"(?=([0-9a-f]{{{RUN_ID_LENGTH}}}))")
#: Threads in the ledger hold this prefix, so it cannot change.
_SUPERSEDED = "gives-way/"
_NOT_READ = "the pictures of a review or a check are not read"
_CONTEXT = "\n\n---\nThe code already holds a change for the issue below. Do only what is asked above.\n\n"


async def opener_of(context: GatewayContext, pull: Pull) -> Run | None:
    """The run that opened a pull request. The branch's name is only a hint, which the run's record must confirm."""
    for run_id in _RUN_ID.findall(pull.branch):
        with suppress(NotFound):
            run = await context.ledger.run(run_id)
            if (published := run.find(Published)) and published.url == pull.url:
                return run
    return None


def follow_up_target(opener: Run, pull: Pull) -> Target:
    target = opener.started.delivery.target
    assert target
    return target.replace(branch=pull.branch, pull=pull.number)


def thread_of(opener: Run, pull: Pull) -> str:
    """That of the pull request's issue, or else its own."""
    thread = follow_up_target(opener, pull).thread
    assert thread
    return thread


async def follow_up(context: GatewayContext, opener: Run, pull: Pull, event_id: str, request: str) -> str:
    """A follow-up that is under way is superseded by this one, which takes over what it was asked."""
    target, original = follow_up_target(opener, pull), await context.ledger.load(opener.started.issue)
    place = target.project, thread_of(opener, pull)
    while True:
        thread = await threads.read(context.ledger, *place)
        if event_id in thread.handled:
            return thread.handled[event_id]
        asked, latest = request, next(iter(thread.runs), None)
        if latest and (thread.active or _SUPERSEDED + latest.id in thread.handled):
            # This is recorded first, so that what it was asked is not lost if the next steps fail.
            await threads.link(context.ledger, *place, latest.id, _SUPERSEDED + latest.id)
            earlier = await _stop(context, latest)
            if earlier.cancelled and earlier.started.delivery.target == target:
                before = (await context.ledger.load(earlier.started.issue)).body.partition(_CONTEXT)[0]
                asked = before if request in before else f"{before}\n\n{request}"
        most = MAX_CHARACTERS // 3
        body = asked[-most:] + _CONTEXT + original.text[:most]
        unread = [UnreadPicture(name, _NOT_READ) for name in rendered(asked[-most:]).pictures]
        issue = issue_from_text(f"Follow up on: {original.title[:500]}", body).replace(
            pictures=original.pictures, unread_pictures=(*unread, *original.unread_pictures)
        )
        run_id = await fork(
            context,
            opener,
            Stage.ANALYZE,
            idempotency_key=thread.next_key,
            snapshot=await download(context, target.source, account_for(context, target.project), target.branch),
            issue=(ours := context.ledger.keep(issue)),
            delivery=opener.started.delivery.replace(target=target),
        )
        # If another webhook started the thread's next run first, try again and take over from that run.
        if (await context.ledger.run(run_id)).started.issue == ours:
            await threads.link(context.ledger, *place, run_id, event_id)
            return run_id


async def _stop(context: GatewayContext, run: Run) -> Run:
    """Cancel a run, or let it finish publishing, and wait until its status comment is final."""
    try:
        async with asyncio.timeout(LONGEST_WAIT_S):
            while not run.ended or run.comment_is_behind:
                await run_actions.cancel_if_possible(context, run.id)
                await context.ledger.history(run.id, beyond=run.version, wait_s=1)
                run = await context.ledger.run(run.id)
    except TimeoutError:
        raise Unavailable(f"Run {run.id} has not ended; deliver the webhook again later.") from None
    return run
