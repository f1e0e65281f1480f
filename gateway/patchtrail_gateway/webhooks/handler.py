"""Decides what to do for each webhook event."""

import re
from collections.abc import Mapping
from contextlib import suppress
from datetime import datetime

from patchtrail_contracts.errors import Refused
from patchtrail_contracts.events import Asked, Event, IssueClosed, PullRequestClosed
from patchtrail_contracts.run import Run
from patchtrail_forge.port import APPROVE, RETRY, CheckFailed, Closed, Commented, Labelled, Pull, ReviewGiven
from patchtrail_gateway import run_actions
from patchtrail_gateway.context import PRODUCER, GatewayContext
from patchtrail_gateway.forges import threads
from patchtrail_gateway.forges.fetch import fetch_issue, is_from_person, open_forge, quoted_comments
from patchtrail_gateway.issue_runs import pull_of, start_once
from patchtrail_gateway.issues import visible
from patchtrail_gateway.people import acting_person, attributed
from patchtrail_gateway.retry import retry
from patchtrail_gateway.start_run import RunRequest
from patchtrail_gateway.webhooks.follow_ups import follow_up, follow_up_target, opener_of
from patchtrail_ledger.client import Entry
from patchtrail_ledger.rpc import WriteConflict

#: A check that no commit can satisfy must not spend money for ever.
MAX_CHECK_FOLLOW_UPS = 3
_QUOTE = re.compile(r"^ {0,3}>.*$", re.MULTILINE)
_CODE = re.compile(r"```.*?(?:```|\Z)|`[^`\n]*`", re.DOTALL)


class Ignored(Exception):
    """The webhook needs no action. The message says why."""


class WebhookHandler:
    def __init__(self, context: GatewayContext, project: str, received_at: datetime) -> None:
        self._context, self._project, self._received_at = context, project, received_at
        self._forge, account = open_forge(context, project)
        self._handle, self._kind = account.handle, account.site.kind
        self._mention = re.compile(rf"(?<![\w/@])@{re.escape(account.handle)}(?![\w/-])[,:]?", re.IGNORECASE)

    async def receive(self, headers: Mapping[str, str], body: bytes) -> str:
        """Return the id of the run that handled the webhook, or raise Ignored."""
        match event := await self._forge.parse_webhook(headers, body):
            case Labelled() if event.label.lower() == self._handle.lower():
                await self._require_write_access(event.actor)
                return await self._start(event.issue, event.id)
            case Commented():
                return await self._commented(event)
            case ReviewGiven():
                return await self._reviewed(event)
            case CheckFailed():
                return await self._check_failed(event)
            case Closed(is_pull=True):
                return await self._pull_closed(event)
            case Closed():
                return await self._issue_closed(event)
        raise Ignored("Such an event calls for nothing.")

    async def _start(self, number: int, event_id: str) -> str:
        issue = await fetch_issue(self._context, self._forge.issue_url(self._project, number))
        return await start_once(self._context, RunRequest(self._project, issue, "pull_request"), event_id)

    async def _commented(self, event: Commented) -> str:
        comment, number, ledger = event.comment, event.number, self._context.ledger
        if not is_from_person(comment, self._handle):
            raise Ignored("The comment is a bot's.")
        words = _QUOTE.sub("", visible(comment.body))
        is_mention = bool(self._mention.search(_CODE.sub("", words)))
        ours = await self._with_opener(await self._forge.pull(number)) if event.on_pull else None
        number = self._thread_number(*ours) if ours else number
        if not (is_mention or await threads.has_runs(ledger, self._project, number)):
            raise Ignored("The comment is not for Patchtrail.")
        await self._require_write_access(comment.author)
        thread = await threads.read(ledger, self._project, number)
        if event.id in thread.handled:
            return thread.handled[event.id]
        answer = self._mention.sub("", words).strip()
        command = answer.lower() if is_mention else ""
        if thread.active and thread.active.status == "waiting" and (answer or is_mention):
            if thread.active.asked and thread.active.asked.approval and not is_mention:
                raise Ignored("Only a mention answers a request for approval; this may be meant for someone else.")
            history = await ledger.history(thread.active.id)
            if any(isinstance(record.event, Asked) and record.at > self._received_at for record in history):
                raise Ignored("The comment is older than the run's question, so it does not answer that.")
            with suppress(Refused):  # Another delivery came first.
                approve = command == APPROVE
                await run_actions.resume(self._context, thread.active.id, "" if approve else answer, approve=approve)
            await threads.link(ledger, self._project, number, thread.active.id, event.id)
            return thread.active.id
        if not is_mention:
            raise Ignored("The comment is not for Patchtrail.")
        if command == APPROVE:
            raise Ignored("No run waits for an approval.")
        if command == RETRY and thread.runs and thread.runs[0].status == "failed":
            run_id = await retry(self._context, thread.runs[0])
            await threads.link(ledger, self._project, number, run_id, event.id)
            return run_id
        if ours and command == RETRY:
            raise Ignored("No run has failed.")
        if ours:
            return await self._follow_up(*ours, event.id, f"{comment.author} wrote:\n{visible(comment.body)}")
        run_id = await self._start(number, event.id)
        await threads.link(ledger, self._project, number, run_id, event.id)
        return run_id

    async def _reviewed(self, event: ReviewGiven) -> str:
        opener, pull = await self._with_opener(await self._forge.pull(event.pull))
        if not (said := quoted_comments(event.comments, self._handle)):
            raise Ignored("No person asks for anything in the review.")
        await self._require_write_access(event.comments[0].author)
        return await self._follow_up(opener, pull, event.id, "\n\n".join(said))

    async def _check_failed(self, event: CheckFailed) -> str:
        pulls = [pull for pull in await self._forge.open_pulls() if pull.head == event.commit and pull.branch]
        if not pulls:
            raise Ignored("The commit is not the head of an open pull request.")
        opener, pull = await self._with_opener(pulls[0])
        thread = await threads.read(self._context.ledger, self._project, self._thread_number(opener, pull))
        # One follow-up for a commit, however many of its checks fail.
        prefix = f"check/{pull.number}/"
        if run_id := thread.handled.get(prefix + event.commit):
            return run_id
        if thread.active:
            raise Ignored("A run is under way, and its commit will be checked again.")
        if sum(key.startswith(prefix) for key in thread.handled) >= MAX_CHECK_FOLLOW_UPS:
            raise Ignored(f"Failed checks have had their {MAX_CHECK_FOLLOW_UPS} follow-ups; ask in a review.")
        request = f"This check failed on the pull request:\n{visible(event.text)}"
        return await self._follow_up(opener, pull, prefix + event.commit, request)

    async def _follow_up(self, opener: Run, pull: Pull, event_id: str, request: str) -> str:
        if not pull.open:
            raise Ignored("The pull request is closed.")
        return await follow_up(self._context, opener, pull, event_id, request)

    async def _pull_closed(self, event: Closed) -> str:
        opener, pull = await self._with_opener(await self._forge.pull(event.number))
        if pull.open:
            raise Ignored("The pull request is open again.")
        self._act_for(event.actor)
        active = (await threads.read(self._context.ledger, self._project, self._thread_number(opener, pull))).active
        if active and (target := active.started.delivery.target) and target.pull == pull.number:
            await self._cancel(active)
        if opener.verdict == "sent_back" and not pull.merged:
            raise Ignored("The pull request was sent back, which is on record.")
        return await self._record(opener, attributed(PullRequestClosed(pull.merged)))

    async def _issue_closed(self, event: Closed) -> str:
        if not await threads.has_runs(self._context.ledger, self._project, event.number):
            raise Ignored("The issue has had no run.")
        thread = await threads.read(self._context.ledger, self._project, event.number)
        run = thread.opener or thread.runs[0]
        if not run.ended:
            # An issue's author may close it, but only someone who could have started the run may stop it.
            await self._require_write_access(event.actor)
            return await self._cancel(run)
        # After a send-back there are several pull requests, and any of them may be the one that was merged.
        for opener in thread.openers:
            if (pull := await pull_of(self._forge, opener)) and pull.merged:
                return await self._record(opener, IssueClosed(event.done is not False))
        return await self._record(run, IssueClosed(False))

    async def _record(self, run: Run, event: Event) -> str:
        """Append the event, unless it equals the last one of its type."""
        while True:
            history = await self._context.ledger.history(run.id)
            if [record.event for record in history if type(record.event) is type(event)][-1:] == [event]:
                return run.id
            with suppress(WriteConflict):
                entry = Entry(event, f"forge/{len(history) + 1}")
                await self._context.ledger.append(
                    run.id, [entry], producer=PRODUCER, trace=history[0].trace, expected=len(history)
                )

    async def _cancel(self, run: Run) -> str:
        with suppress(Refused):
            await run_actions.cancel(self._context, run.id)
        return run.id

    async def _with_opener(self, pull: Pull) -> tuple[Run, Pull]:
        if opener := await opener_of(self._context, pull):
            return opener, pull
        raise Ignored("No run opened this pull request.")

    def _thread_number(self, opener: Run, pull: Pull) -> int:
        return follow_up_target(opener, pull).thread or pull.number

    async def _require_write_access(self, login: str) -> None:
        if not await self._forge.may_write(login):
            raise Ignored(f"{login} has no write access.")
        self._act_for(login)

    def _act_for(self, login: str) -> None:
        acting_person.set(f"{self._kind}:{login}")
