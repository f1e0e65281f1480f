"""Red CI on one of our pull requests gets a follow-up, if there is a log that says what failed."""

from patchtrail_contracts.errors import Unavailable
from patchtrail_contracts.run import Run
from patchtrail_forge.job_logs import failure_in
from patchtrail_forge.port import OWN_CHECKS, CheckFailed, Forge, ForgeError, Pull
from patchtrail_forge.pull_request.markdown import code, code_block
from patchtrail_gateway.context import GatewayContext
from patchtrail_gateway.forges import threads
from patchtrail_gateway.issues import visible
from patchtrail_gateway.webhooks.follow_ups import follow_up, opener_of, thread_of
from patchtrail_gateway.webhooks.ignored import Ignored

#: A check that no commit can satisfy must not spend money for ever.
MAX_CHECK_FOLLOW_UPS = 3


async def follow_up_on_check(context: GatewayContext, forge: Forge, project: str, check: CheckFailed) -> str:
    if check.name.startswith(OWN_CHECKS):
        raise Ignored("The check is Patchtrail's own.")
    opener, pull = await _ours_at(context, forge, check.commit)
    thread = await threads.read(context.ledger, project, thread_of(opener, pull))
    # One follow-up for a commit, however many of its checks fail.
    prefix = f"check/{pull.number}/"
    if run_id := thread.handled.get(prefix + check.commit):
        return run_id
    if thread.active:
        raise Ignored("A run is under way, and its commit will be checked again.")
    if sum(key.startswith(prefix) for key in thread.handled) >= MAX_CHECK_FOLLOW_UPS:
        raise Ignored(f"Failed checks have had their {MAX_CHECK_FOLLOW_UPS} follow-ups; ask in a review.")
    request = f"The check {code(check.name)} failed on the pull request:\n\n{code_block(await log_of(forge, check))}"
    return await follow_up(context, opener, pull, prefix + check.commit, visible(request))


async def _ours_at(context: GatewayContext, forge: Forge, commit: str) -> tuple[Run, Pull]:
    for pull in await forge.open_pulls():
        if pull.head == commit and (opener := await opener_of(context, pull)):
            return opener, pull
    raise Ignored("The commit is not the head of an open pull request that a run opened.")


async def log_of(forge: Forge, check: CheckFailed) -> str:
    """Without it a model could only guess, so no run is paid for."""
    try:
        log = failure_in(await forge.job_log(check.job) if check.job else check.output)
    except ForgeError as error:
        if error.status in (401, 403, 410):
            raise Ignored(f"The job's log cannot be read, so nothing is started. {error}") from None
        # A log may be stored only some time after its job has ended, so the webhook is tried again.
        raise Unavailable(f"The job's log is not there yet. {error}") from None
    if not log:
        raise Ignored("The check has no log, so nothing is started; say what failed in a review.")
    return log
