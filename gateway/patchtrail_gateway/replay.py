"""Rebuilds a run's commit from its events: the base, the edits and the commit's spec. No model, no `decide`."""

from patchtrail_contracts.errors import Refused
from patchtrail_contracts.events import Candidate, Described, Diagnosed, Prepared, Published
from patchtrail_contracts.reasoning import Issue
from patchtrail_contracts.record import BrokenChain, verified
from patchtrail_contracts.report import Replayed
from patchtrail_contracts.run import Run, fold
from patchtrail_contracts.sandbox import Environment
from patchtrail_contracts.settings import Delivery
from patchtrail_contracts.stages import ORCHESTRATOR
from patchtrail_gateway.desk import PRODUCER, Desk
from patchtrail_gateway.intake import new_run_id, new_trace
from patchtrail_gateway.outputs import full_report, output_files
from patchtrail_ledger.client import Entry, History, Ledger


async def stored_history(ledger: Ledger, run_id: str) -> History:
    """Read again and checked from the first byte, whatever is cached."""
    try:
        return verified(await ledger.rows(run_id))
    except BrokenChain as error:
        raise Refused(f"Run {run_id} cannot be replayed: {error}; restore the ledger from a backup.") from None


async def replay(desk: Desk, history: History, rerun_in: Environment | None = None) -> Replayed:
    """With `rerun_in`, also start a `check` of the rebuilt patch in that environment."""
    run = fold(history)
    report = await full_report(desk.ledger, run, history)
    described, published = run.find(Described), run.find(Published)
    if described and published:
        spec = (await desk.ledger.load(described.spec)).but(signature=published.signature)
        rebuilt, recorded = await desk.trees.commit(run.workspace, spec), published.commit or described.commit
        if rebuilt != recorded:
            raise Refused(f"The events of run {run.id} give the commit {rebuilt}, but {recorded} was delivered.")
        report = report.but(commit=rebuilt)
    files = await output_files(desk.ledger, desk.trees, run, history)
    return Replayed(report, files, await _rerun(desk, run, rerun_in) if rerun_in else None)


async def _rerun(desk: Desk, run: Run, environment: Environment) -> str:
    if run.status != "completed":
        raise Refused(f"Run {run.id} is {run.status}, so it has no proof to run again; leave out --rerun.")
    setup, diagnosed = await desk.ledger.load(run.result(Prepared).setup), run.find(Diagnosed)
    patch = desk.ledger.keep_bytes(await desk.trees.diff(run.workspace.base, run.workspace))
    check = run.started.but(
        issue=desk.ledger.keep(Issue(f"Rerun of {run.id}", "")),
        settings=run.settings.but(test=setup.command),
        environment=environment.but(setup=run.started.environment.setup),
        delivery=Delivery("none"),
        model=None,
        parent=None,
        candidate=Candidate(patch, diagnosed.diagnosis if diagnosed else None),
    )
    run_id = new_run_id(None)
    await desk.ledger.append(run_id, [Entry(check, "started", ORCHESTRATOR)], producer=PRODUCER, trace=new_trace())
    return run_id
