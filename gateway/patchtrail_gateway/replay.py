"""Rebuilds a run's commit from its events: the base, the edits and the commit's spec. No model, no `decide`."""

from patchtrail_contracts.errors import Refused
from patchtrail_contracts.events import Described, Published
from patchtrail_contracts.record import BrokenChain, verified
from patchtrail_contracts.report import RunReport
from patchtrail_contracts.run import fold
from patchtrail_gateway.outputs import full_report
from patchtrail_ledger.client import Ledger
from patchtrail_ledger.trees import Trees


async def replay(ledger: Ledger, trees: Trees, run_id: str) -> RunReport:
    try:
        run = fold(verified(await ledger.rows(run_id)))
    except BrokenChain as error:
        raise Refused(f"Run {run_id} cannot be replayed: {error}; restore the ledger from a backup.") from None
    summary = await full_report(ledger, run)
    described, published = run.find(Described), run.find(Published)
    if not (described and published):
        return summary
    spec = (await ledger.load(described.spec)).but(signature=published.signature)
    rebuilt, recorded = await trees.commit(run.workspace, spec), published.commit or described.commit
    if rebuilt != recorded:
        raise Refused(f"The events of run {run_id} give the commit {rebuilt}, but {recorded} was delivered.")
    return summary.but(commit=rebuilt)
