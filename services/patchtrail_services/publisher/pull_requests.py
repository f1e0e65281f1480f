"""Delivery as a pull request. The request is the recorded intent, and each effect is skipped if already done."""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

from patchtrail_contracts.events import Authorized, Described, Published
from patchtrail_contracts.failure import FailureClass
from patchtrail_contracts.settings import Topic
from patchtrail_contracts.verdict import CommitSpec
from patchtrail_forge.access import ForgeAccess
from patchtrail_forge.account import no_token
from patchtrail_forge.git_remote import Remote
from patchtrail_forge.port import OWN_MARK, ForgeError, NewPull, Pull
from patchtrail_forge.pull_request.phrases import Phrases, phrases_for
from patchtrail_runtime.job import Job, StageFailure
from patchtrail_services.publisher.failures import fatal_failure
from patchtrail_services.publisher.moved_base import retest_on_moved_base
from patchtrail_services.publisher.pull_request_text import pull_text
from patchtrail_services.publisher.replace_pull_request import earlier_pulls, supersede
from patchtrail_services.publisher.sign_commit import PerformOperation, signed


class PullRequestDelivery:
    def __init__(self, job: Job, access: ForgeAccess | None) -> None:
        target = job.run.started.delivery.target
        if target is None or access is None:
            raise fatal_failure("This publisher has no forge to open the pull request on.")
        self._job, self._run, self._target, self._access = job, job.run, target, access
        self._start = job.run.started.snapshot.commit
        self._account = access.account_for(job.run.id, target.site)
        self._forge = access.adapter(target.site)(self._account, target.project)
        self._remote = Remote(target.source, self._account)
        # The repository of the branch that the run starts from, if that is not the one that is pushed to.
        self._upstream = Remote(target.project, self._account) if target.fork and not target.pull else None
        self._origin = self._upstream or self._remote

    async def authorize(self) -> Authorized:
        """Find what would keep the result from being delivered, before any model is paid."""
        target = self._target
        with self._waiting_on_forge_errors():
            if not await self._forge.accepts_pulls(target.source):
                raise ForgeError(f"The token cannot push to {target.source}, or the project takes no pull requests.")
            await asyncio.to_thread(self._remote.try_push, self._run.branch_name)
            await self._refuse_a_second_pull()
            await self._tip()
            await self._require_a_signer()
        return Authorized()

    async def publish(self, perform: PerformOperation) -> Published:
        job, number = self._job, self._target.pull
        spec = await job.ledger.load(self._run.result(Described).spec)
        if self._target.signed:
            with self._waiting_on_forge_errors():
                spec = await signed(job, spec, self._origin, perform)
        commit, words = await job.trees.commit(self._run.workspace, spec), await phrases_for(job.ledger, self._run)
        with self._waiting_on_forge_errors(f" The commit {commit[:12]} is kept."):
            branch, url = await (
                self._add_to(number, commit, spec, words) if number else self._open(commit, spec, words)
            )
        return Published(branch, url, commit, spec.signature)

    async def _open(self, commit: str, spec: CommitSpec, words: Phrases) -> tuple[str, str]:
        job, source, base = self._job, self._target.source, self._target.branch
        branch = await job.step("branch", "effect", lambda: self._free_branch(commit), str)
        pull = await self._forge.pull_from(source, branch, base)
        earlier = await earlier_pulls(job.ledger, self._forge, self._run, self._target)
        if pull is None:
            await self._refuse_a_second_pull()
            numbers = ", ".join(self._reference(each.pull) for each in earlier)
            notes = numbers and words.supersedes.format(pulls=numbers), await self._moved_base_note()
            text = await pull_text(job, words, *notes)
            await job.step("push", "effect", lambda: self._push(branch, commit, spec), str)
            body = text.body + await self._issue_mark()
            pull = await job.step("open", "effect", lambda: self._add_pull(branch, text.title, body), Pull)
        for each in earlier:
            if each.pull.number < pull.number:
                replace = partial(supersede, self._forge, each, pull.number, self._reference(pull), words)
                await job.step(f"supersede/{each.pull.number}", "effect", replace, type(None))
        return branch, pull.url

    def _reference(self, pull: Pull) -> str:
        return self._target.site.reference(Topic(pull.number, is_pull=True))

    async def _add_pull(self, branch: str, title: str, body: str) -> Pull:
        source, base = self._target.source, self._target.branch
        try:
            return await self._forge.add_pull(NewPull(source, branch, base, title, body, self._run.settings.draft))
        except ForgeError:
            # The answer may have been lost, or another worker may have come first.
            if pull := await self._forge.pull_from(source, branch, base):
                return pull
            raise

    async def _add_to(self, number: int, commit: str, spec: CommitSpec, words: Phrases) -> tuple[str, str]:
        branch, pull = self._target.branch, await self._forge.pull(number)

        async def push() -> str:
            if await asyncio.to_thread(self._remote.contains, branch, commit):
                return commit
            if not pull.open:
                raise fatal_failure(f"{pull.url} was closed during the run, so nothing was added to it.")
            if await self._tip() != self._start:
                raise fatal_failure(f"Someone pushed to {branch} during the run; ask again to start from their commit.")
            return await self._push(branch, commit, spec)

        async def describe() -> None:
            mark, text = f"{OWN_MARK} run {self._run.id} -->", await pull_text(self._job, words)
            topic = Topic(number, is_pull=True)
            if not await self._forge.own_comment(topic, mark):
                await self._forge.add_comment(topic, f"{mark}\n{words.pushed.format(commit=commit)}\n\n{text.body}")

        await self._job.step("push", "effect", push, str)
        await self._job.step("describe", "effect", describe, type(None))
        return branch, pull.url

    async def _free_branch(self, commit: str) -> str:
        name = self._run.branch_name
        is_ours = not await asyncio.to_thread(self._remote.tip, name) or await asyncio.to_thread(
            self._remote.contains, name, commit
        )
        return name if is_ours else f"{name}-{commit[:8]}"

    async def _push(self, branch: str, commit: str, spec: CommitSpec) -> str:
        if await asyncio.to_thread(self._remote.tip, branch) != commit:
            pack = await self._job.trees.commit_pack(self._run.workspace, spec)
            await asyncio.to_thread(self._remote.push, branch, commit, spec.parent, pack, self._upstream)
        return commit

    async def _tip(self) -> str:
        """Where the branch is now. It must hold the run's start, or other commits would come along untested."""
        branch = self._target.branch
        tip = await asyncio.to_thread(self._origin.tip, branch)
        if not tip or not (tip == self._start or await asyncio.to_thread(self._origin.contains, branch, self._start)):
            raise fatal_failure(
                f"The run starts from {self._start[:12]}, which is not on {branch} at {self._target.project}; "
                "push it there, and start again."
            )
        return tip

    async def _moved_base_note(self) -> str:
        if await self._tip() == self._start:
            return ""
        target = self._target
        return await retest_on_moved_base(
            self._job, await self._access.snapshot(target.project, self._account, target.branch)
        )

    async def _refuse_a_second_pull(self) -> None:
        """Another ledger, such as an earlier CI job's, may have delivered this issue. A child run was asked for."""
        if self._run.started.parent or not (mark := await self._issue_mark()):
            return
        for pull in await self._forge.open_pulls(self._target.source):
            if mark in pull.body:
                raise fatal_failure(
                    f"{pull.url} is already open for this issue; review it, or close it and start again."
                )

    async def _issue_mark(self) -> str:
        url = (await self._job.ledger.load(self._run.started.issue)).url
        return f"{OWN_MARK} issue {url} -->" if url else ""

    async def _require_a_signer(self) -> None:
        target = self._target
        if target.signed and self._run.started.delivery.by_client:
            raise fatal_failure(
                "commit.gpgsign is set, and a remote gateway cannot reach your key; "
                "use the local stack, or leave out --pr and push the signed branch."
            )
        if not target.signed and await self._forge.demands_signatures(target.branch):
            raise fatal_failure(
                f"{target.project} takes only signed commits on {target.branch}; "
                "run `fix --pr` in a clone that has commit.gpgsign set."
            )

    @contextmanager
    def _waiting_on_forge_errors(self, note: str = "") -> Iterator[None]:
        """Whatever the forge refuses, the run waits, and `resume` tries again."""
        try:
            if not self._account.has_credentials:
                raise ForgeError(no_token(self._target.site))
            yield
        except ForgeError as error:
            kind = FailureClass.ENVIRONMENT if error.is_transient else FailureClass.PERMISSION
            raise StageFailure(f"{error}{note}", kind) from None
