"""The one comment that tells an issue's readers where its run stands."""

import asyncio
import logging
import secrets

from patchtrail_contracts.errors import BadInput
from patchtrail_contracts.events import Diagnosed, Planned, Published, StageFailed, StatusChanged, StatusPosted
from patchtrail_contracts.fold import fold
from patchtrail_contracts.record import Pointer
from patchtrail_contracts.report import report
from patchtrail_contracts.run import Run
from patchtrail_contracts.settings import Site, Topic
from patchtrail_contracts.stages import ORCHESTRATOR, Stage
from patchtrail_forge.access import ForgeAccess
from patchtrail_forge.account import no_token
from patchtrail_forge.port import APPROVE, OWN_MARK, RETRY, Forge, ForgeError
from patchtrail_forge.pull_request.answers import answer_text
from patchtrail_forge.pull_request.markdown import code, prose
from patchtrail_forge.pull_request.phrases import phrases_for
from patchtrail_ledger.client import Entry, Ledger
from patchtrail_runtime.worker import LEASE_S, RENEW_S, Worker
from patchtrail_services.publisher.posted_verdict import post_verdict

MARK = f"{OWN_MARK} status -->"

log = logging.getLogger(__name__)


class StatusCommenter:
    """Takes the publisher's deliveries: it answers changes of status, and hands the stages to the worker."""

    def __init__(self, ledger: Ledger, access: ForgeAccess, worker: Worker) -> None:
        self._ledger, self._access, self._worker = ledger, access, worker

    async def __call__(self, pointer: Pointer) -> None:
        stream, seq, name = pointer.stream, pointer.seq, secrets.token_hex(8)
        history = await self._ledger.history(stream, beyond=seq - 1)
        if not isinstance(history[seq - 1].event, StatusChanged):
            await self._worker(pointer)
        elif await self._ledger.claim(stream, seq, name, LEASE_S):
            posting = asyncio.create_task(self._post(fold(history[:seq])))
            try:
                while not (await asyncio.wait([posting], timeout=RENEW_S))[0]:
                    await self._ledger.claim(stream, seq, name, LEASE_S)
            finally:
                posting.cancel()
            entry = Entry(posting.result(), f"{seq}/result", ORCHESTRATOR, seq)
            trace = history[seq - 1].trace
            await self._ledger.append(stream, [entry], producer=Stage.PUBLISH.service, trace=trace, settles=[seq])

    async def _post(self, run: Run) -> StatusPosted:
        judged, target = run.started.delivery.posts_to, run.started.delivery.target
        try:
            if judged:
                await post_verdict(self._ledger, self._forge(run, judged.site, judged.project), run, judged)
            elif target and target.topic:
                await self._comment(self._forge(run, target.site, target.project), run, target.topic)
        except BadInput as error:
            log.warning("the run's status was not posted: %s", error, extra={"run": run.id})
            return StatusPosted(str(error))
        return StatusPosted()

    def _forge(self, run: Run, site: Site, project: str) -> Forge:
        account = self._access.account_for(run.id, site)
        if not account.has_credentials:
            raise ForgeError(no_token(site))
        return self._access.adapter(site)(account, project)

    async def _comment(self, forge: Forge, run: Run, topic: Topic) -> None:
        text = await self._text(run)
        if not (comment := await forge.own_comment(topic, MARK)):
            await forge.add_comment(topic, text)
        elif comment.body != text:
            await forge.edit_comment(topic, comment.id, text)

    async def _text(self, run: Run) -> str:
        handle = self._access.operator.handle
        summary, mention = report(run), code(f"@{handle}")
        target, failure = run.started.delivery.target, summary.failure
        follows = target.site.reference(Topic(target.pull, is_pull=True)) if target and target.pull else None
        words = await phrases_for(self._ledger, run)
        match run.status:
            case "running":
                lines = [words.following_up.format(pull=follows) if follows else words.working]
            case "waiting":
                question = [f"> {prose(summary.task.question or '')}", *await self._risky_steps(run)]
                reply = words.approve if summary.task.needs_approval else words.reply
                lines = [words.waiting, *question, reply.format(mention=mention, command=code(f"@{handle} {APPROVE}"))]
            case "completed":
                done = words.followed_up if follows else words.ready
                lines = [done.format(url=run.result(Published).url, gates=len(summary.gates))]
            case "answered" if answer := (await self._ledger.load(run.result(Diagnosed).diagnosis)).answer:
                text = answer_text(answer, run.started.snapshot.commit, words)
                lines = [words.answered, text, words.disagree.format(mention=mention)]
            case "failed" if failure:
                retry = [words.retry.format(command=code(f"@{handle} {RETRY}"))] if _is_retryable(run) else []
                lines = [words.failed, f"> {prose(failure.reason)}", *retry, words.try_again.format(mention=mention)]
            case _:
                lines = [words.stopped.format(mention=mention)]
        return f"{MARK}\n" + "\n\n".join([*lines, f"<sub>{words.run.format(run=run.id)}</sub>"])

    async def _risky_steps(self, run: Run) -> list[str]:
        if not (run.asked and run.asked.approval):
            return []
        plan = await self._ledger.load(run.result(Planned).plan)
        nodes = [node for node in plan.nodes if node.id in run.asked.approval]
        return [f"- {code(node.id)}: {prose(node.output)} ({', '.join(map(code, node.files))})" for node in nodes]


def _is_retryable(run: Run) -> bool:
    return all(record.event.retryable for record in run.results.values() if isinstance(record.event, StageFailed))
