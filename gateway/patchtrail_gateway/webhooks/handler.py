"""Decides what to do for each webhook event."""

import re
from collections.abc import Mapping
from contextlib import suppress
from datetime import datetime
from typing import Any

from patchtrail_contracts.errors import Refused
from patchtrail_contracts.events import Asked, Event, IssueClosed, PullRequestClosed
from patchtrail_contracts.failure import FailureClass
from patchtrail_contracts.run import Run
from patchtrail_contracts.settings import COMMIT_RULES, Topic
from patchtrail_contracts.stages import Stage
from patchtrail_forge.port import (
    APPROVE,
    RETRY,
    REVIEW,
    CheckFailed,
    Closed,
    Commented,
    Labelled,
    Pull,
    Pushed,
    ReviewGiven,
)
from patchtrail_gateway import run_actions, settings
from patchtrail_gateway.context import PRODUCER, GatewayContext
from patchtrail_gateway.forges import threads
from patchtrail_gateway.forges.fetch import fetch_issue, forges_of, is_from_person, open_forge, quoted_comments
from patchtrail_gateway.issue_runs import pull_of, start_once
from patchtrail_gateway.issues import visible
from patchtrail_gateway.people import acting_person, attributed
from patchtrail_gateway.retry import retry
from patchtrail_gateway.run_request import RunRequest
from patchtrail_gateway.webhooks.failed_checks import follow_up_on_check
from patchtrail_gateway.webhooks.follow_ups import follow_up, opener_of, thread_of
from patchtrail_gateway.webhooks.ignored import Ignored
from patchtrail_gateway.webhooks.reviews import Reviews
from patchtrail_ledger.client import Entry
from patchtrail_ledger.rpc import WriteConflict

#: Each answer is paid for, so someone without write access must not go on for ever.
MAX_REPORTERS_ANSWERS = 3
_QUOTE = re.compile(r"^ {0,3}>.*$", re.MULTILINE)
_CODE = re.compile(r"```.*?(?:```|\Z)|`[^`\n]*`", re.DOTALL)


class WebhookHandler:
    def __init__(self, context: GatewayContext, project: str, received_at: datetime) -> None:
        self._context, self._project, self._received_at = context, project, received_at
        self._forge, account = open_forge(context, project)
        self._account, self._handle, self._site = account, account.handle, account.site
        self._reviews = Reviews(context, self._forge, account.site, project)
        self._mention = re.compile(rf"(?<![\w/@])@{re.escape(account.handle)}(?![\w/-])[,:]?", re.IGNORECASE)

    async def receive(self, headers: Mapping[str, str], body: bytes) -> str:
        """Return the id of the run that handled the webhook, or raise Ignored."""
        match event := await self._forge.parse_webhook(headers, body):
            case Labelled() if event.label.lower() == self._handle.lower():
                await self._require_write_access(event.actor)
                if event.topic.is_pull:
                    return await self._reviews.start(await self._forge.pull(event.topic.number), event.id)
                return await self._start(event.topic.number, event.id)
            case Pushed():
                self._act_for(event.actor)
                return await self._reviews.pushed(event)
            case Commented():
                return await self._commented(event)
            case ReviewGiven():
                return await self._reviewed(event)
            case CheckFailed():
                return await follow_up_on_check(self._context, self._forge, self._project, event)
            case Closed(is_pull=True):
                return await self._pull_closed(event)
            case Closed():
                return await self._issue_closed(event)
        raise Ignored("Such an event calls for nothing.")

    async def _start(self, number: int, event_id: str) -> str:
        issue = await fetch_issue(self._context, self._forge.issue_url(self._project, number), to_publish=True)
        return await start_once(self._context, RunRequest(self._project, issue, "pull_request"), event_id)

    async def _commented(self, event: Commented) -> str:
        comment, topic, ledger = event.comment, event.topic, self._context.ledger
        if not is_from_person(comment, self._handle):
            raise Ignored("The comment is a bot's.")
        words = _QUOTE.sub("", visible(comment.body))
        is_mention = bool(self._mention.search(_CODE.sub("", words)))
        answer = self._mention.sub("", words).strip()
        command = answer.lower() if is_mention else ""
        pull = await self._forge.pull(topic.number) if topic.is_pull else None
        if pull and is_mention and (command == REVIEW or not await opener_of(self._context, pull)):
            await self._require_write_access(comment.author)
            return await self._reviews.start(pull, event.id)
        ours = await self._with_opener(pull) if pull else None
        name = thread_of(*ours) if ours else self._site.reference(topic)
        has_runs = await threads.has_runs(ledger, self._project, name)
        if not (is_mention or has_runs):
            raise Ignored("The comment is not for Patchtrail.")
        thread = await threads.read(ledger, self._project, name) if has_runs else None
        if thread and await self._answers_as_reporter(event, thread.active):
            self._act_for(comment.author)
        else:
            await self._require_write_access(comment.author)
        thread = thread or await threads.read(ledger, self._project, name)
        if event.id in thread.handled:
            return thread.handled[event.id]
        if thread.active and thread.active.status == "waiting" and (answer or is_mention):
            if thread.active.asked and thread.active.asked.approval and not is_mention:
                raise Ignored("Only a mention answers a request for approval; this may be meant for someone else.")
            history = await ledger.history(thread.active.id)
            if any(isinstance(record.event, Asked) and record.at > self._received_at for record in history):
                raise Ignored("The comment is older than the run's question, so it does not answer that.")
            rules, approve = await self._corrected_commit_rules(thread.active), command == APPROVE
            with suppress(Refused):  # Another delivery came first.
                message = "" if approve else answer
                await run_actions.resume(self._context, thread.active.id, message, rules, approve=approve)
            await threads.link(ledger, self._project, name, thread.active.id, event.id)
            return thread.active.id
        if not is_mention:
            raise Ignored("The comment is not for Patchtrail.")
        if command == APPROVE:
            raise Ignored("No run waits for an approval.")
        if command == RETRY and thread.runs and thread.runs[0].status == "failed":
            run_id = await retry(self._context, thread.runs[0])
            await threads.link(ledger, self._project, name, run_id, event.id)
            return run_id
        if ours and command == RETRY:
            raise Ignored("No run has failed.")
        if ours:
            return await self._follow_up(*ours, event.id, f"{comment.author} wrote:\n{visible(comment.body)}")
        run_id = await self._start(topic.number, event.id)
        await threads.link(ledger, self._project, name, run_id, event.id)
        return run_id

    async def _corrected_commit_rules(self, run: Run) -> dict[str, Any]:
        """A team that has no command line corrects a refused commit by changing the settings on the base branch."""
        target = run.started.delivery.target
        if not (target and not target.pull and run.failed and run.failed[0] in (Stage.DESCRIBE, Stage.PUBLISH)):
            return {}
        branch = f"refs/heads/{target.branch}"
        file = await forges_of(self._context).read_file(target.project, self._account, branch, settings.FILE)
        return await run_actions.corrected_settings(self._context, run, file, COMMIT_RULES)

    async def _answers_as_reporter(self, event: Commented, run: Run | None) -> bool:
        """An issue's author may answer what the analysis or the diagnosis asks about it, and nothing else."""
        if event.topic.is_pull or not (run and run.status == "waiting" and run.asked and run.failed):
            return False
        if (
            run.failed[0] not in (Stage.ANALYZE, Stage.DIAGNOSE)
            or run.asked.failure.kind is not FailureClass.ENVIRONMENT
        ):
            return False
        _, opening = await self._forge.issue(event.topic.number)
        return opening.author == event.comment.author and run.questions <= MAX_REPORTERS_ANSWERS

    async def _reviewed(self, event: ReviewGiven) -> str:
        opener, pull = await self._with_opener(await self._forge.pull(event.pull))
        if not (said := quoted_comments(event.comments, self._handle)):
            raise Ignored("No person asks for anything in the review.")
        await self._require_write_access(event.comments[0].author)
        return await self._follow_up(opener, pull, event.id, "\n\n".join(said))

    async def _follow_up(self, opener: Run, pull: Pull, event_id: str, request: str) -> str:
        if not pull.open:
            raise Ignored("The pull request is closed.")
        return await follow_up(self._context, opener, pull, event_id, request)

    async def _pull_closed(self, event: Closed) -> str:
        if (pull := await self._forge.pull(event.number)).open:
            raise Ignored("The pull request is open again.")
        self._act_for(event.actor)
        await self._reviews.cancel(pull.number)
        opener, pull = await self._with_opener(pull)
        active = (await threads.read(self._context.ledger, self._project, thread_of(opener, pull))).active
        if active and (target := active.started.delivery.target) and target.pull == pull.number:
            await self._cancel(active)
        if opener.verdict == "sent_back" and not pull.merged:
            raise Ignored("The pull request was sent back, which is on record.")
        return await self._record(opener, attributed(PullRequestClosed(pull.merged)))

    async def _issue_closed(self, event: Closed) -> str:
        name = self._site.reference(Topic(event.number))
        if not await threads.has_runs(self._context.ledger, self._project, name):
            raise Ignored("The issue has had no run.")
        thread = await threads.read(self._context.ledger, self._project, name)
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
        await run_actions.cancel_if_possible(self._context, run.id)
        return run.id

    async def _with_opener(self, pull: Pull) -> tuple[Run, Pull]:
        if opener := await opener_of(self._context, pull):
            return opener, pull
        raise Ignored("No run opened this pull request.")

    async def _require_write_access(self, login: str) -> None:
        if not await self._forge.may_write(login):
            raise Ignored(f"{login} has no write access.")
        self._act_for(login)

    def _act_for(self, login: str) -> None:
        acting_person.set(f"{self._site.kind}:{login}")
