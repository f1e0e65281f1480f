"""Reviews that webhooks start. A pull request has one at a time, and once it has had one, each push gets another."""

from patchtrail_contracts.errors import Refused
from patchtrail_contracts.run import Run
from patchtrail_contracts.settings import JudgedPull, Site, Topic
from patchtrail_forge.port import Forge, Pull, Pushed
from patchtrail_gateway import run_actions
from patchtrail_gateway.context import GatewayContext
from patchtrail_gateway.forges import threads
from patchtrail_gateway.issues import make_issue
from patchtrail_gateway.pull_request_checks import for_pull_request
from patchtrail_gateway.run_request import RunRequest
from patchtrail_gateway.start_run import new_run_id, start
from patchtrail_gateway.webhooks.ignored import Ignored

#: Someone without write access must not spend money for ever, by pushing again and again.
MAX_OUTSIDERS_REVIEWS = 3
_BY_OUTSIDER = "outsider/"


class Reviews:
    def __init__(self, context: GatewayContext, forge: Forge, site: Site, project: str) -> None:
        self._context, self._forge, self._site, self._project = context, forge, site, project

    async def start(self, pull: Pull, event_id: str) -> str:
        """A review of an earlier head that is under way is superseded by this one."""
        if not pull.open:
            raise Ignored("The pull request is closed.")
        context, place = self._context, self._place(pull.number)
        asked = RunRequest(self._project, make_issue(f"Review {pull.url}", ""), "none", reviews=True)
        while True:
            thread = await threads.read(context.ledger, *place)
            if event_id in thread.handled:
                return thread.handled[event_id]
            request = await for_pull_request(context, asked, pull.url, post=True)
            if (active := thread.active) and not active.cancelled and _judged(active) == request.posts_to:
                run_id = active.id
                await run_actions.resume(context, run_id, None)  # It may wait, as at the daily cap.
            else:
                await self._stop(active)
                run_id = new_run_id(thread.next_key)
                try:
                    await start(context, request, thread.next_key)
                except Refused:
                    if not await context.ledger.history(run_id):
                        raise
            # If another webhook started the thread's next run on another head, try again and take over from it.
            is_ours = _judged(await context.ledger.run(run_id)) == request.posts_to
            await threads.link(context.ledger, *place, run_id, event_id if is_ours else None)
            if is_ours:
                return run_id

    async def pushed(self, event: Pushed) -> str:
        if not (thread := await self._thread(event.pull)):
            raise Ignored("Nobody has asked for a review of this pull request.")
        pull, latest = await self._forge.pull(event.pull), thread.runs[0]
        if (judged := _judged(latest)) and judged.head == pull.head:
            return latest.id
        # The latest run tells two pushes of one commit apart, as after a forced push back to it.
        event_id = f"push/{latest.id}/{pull.head}"
        if await self._forge.may_write(event.actor):
            return await self.start(pull, event_id)
        if sum(key.startswith(_BY_OUTSIDER) for key in thread.handled) >= MAX_OUTSIDERS_REVIEWS:
            raise Ignored(f"Outsiders' pushes have had their {MAX_OUTSIDERS_REVIEWS} reviews; ask for more.")
        return await self.start(pull, _BY_OUTSIDER + event_id)

    async def cancel(self, pull: int) -> None:
        if thread := await self._thread(pull):
            await self._stop(thread.active)

    async def _stop(self, run: Run | None) -> None:
        if run:
            await run_actions.cancel_if_possible(self._context, run.id)

    async def _thread(self, pull: int) -> threads.Thread | None:
        ledger, place = self._context.ledger, self._place(pull)
        return await threads.read(ledger, *place) if await threads.has_runs(ledger, *place) else None

    def _place(self, pull: int) -> tuple[str, str]:
        """The thread is not that of the pull request's follow-ups, because the two can run side by side."""
        return self._project, f"{self._site.reference(Topic(pull, is_pull=True))}/reviews"


def _judged(review: Run) -> JudgedPull | None:
    return review.started.delivery.posts_to
