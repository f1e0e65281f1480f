"""Rebuilds a run's commit from its events: the base, the edits and the commit's spec. No model, no `decide`."""

from typing import NamedTuple

from patchtrail_contracts.artifacts import Issue
from patchtrail_contracts.errors import Refused
from patchtrail_contracts.events import Candidate, Described, Diagnosed, Prepared, Published, RunStarted
from patchtrail_contracts.fold import fold
from patchtrail_contracts.record import BrokenChain, verified
from patchtrail_contracts.report import Replayed
from patchtrail_contracts.run import Run
from patchtrail_contracts.sandbox import Environment
from patchtrail_contracts.settings import Delivery
from patchtrail_contracts.stages import ORCHESTRATOR
from patchtrail_gateway.context import GatewayContext
from patchtrail_gateway.outputs import output_files
from patchtrail_gateway.start_run import append_first_events, new_run_id
from patchtrail_ledger.client import Entry, History, Ledger
from patchtrail_runtime.full_report import full_report


class Rerun(NamedTuple):
    """The repository name and the dependencies with which a run's tests run again."""

    repo: str
    environment: Environment


async def stored_history(ledger: Ledger, run_id: str) -> History:
    """Read again and checked from the first byte, whatever is cached."""
    try:
        return verified(await ledger.rows(run_id))
    except BrokenChain as error:
        raise Refused(f"Run {run_id} cannot be replayed: {error}; restore the ledger from a backup.") from None


async def replay(context: GatewayContext, history: History, rerun: Rerun | None = None) -> Replayed:
    """With `rerun`, also start a `check` of the rebuilt patch."""
    run = fold(history)
    report = await full_report(context.ledger, run, history)
    described, published = run.find(Described), run.find(Published)
    if described and published:
        spec = (await context.ledger.load(described.spec)).replace(signature=published.signature)
        rebuilt, recorded = await context.trees.commit(run.workspace, spec), published.commit or described.commit
        if rebuilt != recorded:
            raise Refused(f"The events of run {run.id} give the commit {rebuilt}, but {recorded} was delivered.")
        report = report.replace(commit=rebuilt)
    files = await output_files(context.ledger, context.trees, run, history)
    return Replayed(report, files, await _start_check(context, run, rerun) if rerun else None)


async def rerun_of_bundle(ledger: Ledger, run: Run, given: Environment, *, allow_setup: bool) -> Rerun:
    """How a bundle's tests run again. Its setup command would have the network, so the caller must allow it."""
    prepared = run.find(Prepared)
    used = (await ledger.load(prepared.setup)).environment if prepared else run.environment
    setup = used.setup
    if setup and not (allow_setup or given.checkout):
        raise Refused(
            "The bundle has a setup command, which would run its code with the network; take dependencies from "
            f"--repo DIR, or give --allow-setup if you trust the bundle. The command is: {setup!r}"
        )
    # Under its own name, it would add to what is remembered about a repository of this ledger.
    # An empty setup command keeps one from being detected.
    # A build that came with a setup may need what that installs.
    build = used.build if allow_setup or not setup else None
    return Rerun(f"bundle {run.id}", given.replace(setup=setup if allow_setup else "", build=build))


def rerun_of_stored_run(run: Run, given: Environment) -> Rerun:
    return Rerun(run.started.repo, given if given.checkout else run.environment)


async def _start_check(context: GatewayContext, run: Run, rerun: Rerun) -> str:
    if run.status != "completed":
        raise Refused(f"Run {run.id} is {run.status}, so it has no proof to run again; leave out --rerun.")
    setup, diagnosed = await context.ledger.load(run.result(Prepared).setup), run.find(Diagnosed)
    patch = context.ledger.keep_bytes(await context.trees.diff(run.workspace.base, run.workspace))
    frozen = diagnosed.diagnosis if diagnosed else None
    # A command that is set is the only one, so a monorepo's several are detected again.
    test = run.settings.test if setup.nested else setup.command
    check = RunStarted(
        repo=rerun.repo,
        snapshot=run.started.snapshot,
        issue=context.ledger.keep(Issue(f"Rerun of {run.id}", "")),
        settings=context.limits.applied_to(run.settings.replace(test=test, setup=rerun.environment.setup)),
        environment=rerun.environment.replace(is_untrusted=run.environment.is_untrusted),
        delivery=Delivery("none"),
        author=run.started.author,
        model=None,
        candidate=(run.started.candidate or Candidate(patch, frozen)).replace(is_reviewed=False),
    )
    run_id = new_run_id(None)
    await append_first_events(context, run_id, [Entry(check, "started", ORCHESTRATOR)])
    return run_id
