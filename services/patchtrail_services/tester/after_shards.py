"""What the project's command would still catch by hand, after every shard has passed."""

from collections.abc import Collection

from patchtrail_code.languages import manifest_of
from patchtrail_contracts.failure import FailureClass
from patchtrail_contracts.rule_names import allow_hint
from patchtrail_contracts.sandbox import Recipe
from patchtrail_contracts.test_results import ShardOutcome, TestSetup
from patchtrail_contracts.workspace import Workspace
from patchtrail_services.tester.repeats import repeat
from patchtrail_services.tester.run_log import RunLog, Scope
from patchtrail_testing.labels import AS_INSTALLED, BASE, PATCHED
from patchtrail_testing.results import passed, plain_log, red, shortened, statuses

_LONGEST_LOG = 6000


async def against_coverage_threshold(log: RunLog) -> ShardOutcome:
    """Neither a shard nor the base's tests on new code could meet a threshold, so the suite runs once more for it."""
    job, scope = log.job, Scope(with_coverage=True)
    if job.run.settings.allows("coverage"):
        return ShardOutcome()
    after = await log.run(f"{PATCHED}-with-coverage", job.run.workspace, scope)
    if not after.exit_status or (await log.on_base(f"{BASE}-with-coverage", scope)).exit_status:
        return ShardOutcome()
    hint = f" {allow_hint('coverage')}" if job.run.is_check else ""
    reason = f"With its coverage threshold the test command passes on the base, and fails with the patch.{hint}"
    detail = shortened(await plain_log(job.ledger, after), _LONGEST_LOG)
    return ShardOutcome(failure=job.failure(reason, FailureClass.IMPLEMENTATION, detail=detail))


async def in_the_checkouts_environment(log: RunLog, workspace: Workspace, skipped: Collection[str]) -> ShardOutcome:
    """An environment that was set up for the run may lack an optional package that the checkout's own has."""
    job, environment = log.job, log.setup.environment
    is_replaced = environment.checkout and environment.setup and job.run.environment.setup is None
    # What is installed there would not follow a change to the dependencies, or to what is built.
    if not (skipped and is_replaced) or environment.build or any(map(manifest_of, workspace.paths)):
        return ShardOutcome()

    def as_installed(setup: TestSetup) -> TestSetup:
        nested = {folder: as_installed(each) for folder, each in setup.nested.items()}
        return setup.replace(environment=environment.following(Recipe()), fingerprint="", nested=nested)

    there, scope = RunLog(job, as_installed(log.setup), "as-installed-"), log.files(skipped)
    found = ShardOutcome()
    if failing := red(statuses(await there.run(PATCHED, workspace, scope))):
        before = statuses(await there.on_base(BASE, scope))
        if suspects := failing & passed(before):
            tally = await repeat(there, PATCHED, workspace, scope, suspects, before, in_turn=True)
            found = ShardOutcome(broken=frozenset(tally.steady))
    log.runs |= {f"{label}{AS_INSTALLED}": run for label, run in there.runs.items()}
    return found
