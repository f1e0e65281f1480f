"""Turns a request into an operation for a user's checkout, and the operation's outcome into the request's result."""

from patchtrail_contracts.base import references
from patchtrail_contracts.checkout_operations import CheckoutOperation, CheckoutOutcome, MakeBranch, WriteFiles
from patchtrail_contracts.errors import Refused
from patchtrail_contracts.events import (
    Described,
    FilesWritten,
    Published,
    Requested,
    Result,
    StageFailed,
    WriteRequested,
)
from patchtrail_contracts.failure import Failure, FailureClass
from patchtrail_contracts.redaction import redact
from patchtrail_contracts.report import unmet_gates
from patchtrail_contracts.run import Run
from patchtrail_ledger.client import Ledger
from patchtrail_workspace.trees import Trees


def require_gates(run: Run) -> None:
    if unmet := unmet_gates(run):
        raise Refused(f"Run {run.id} cannot be published, because these gates have not passed: {', '.join(unmet)}.")


async def operation_for(ledger: Ledger, trees: Trees, run: Run, request: Requested) -> CheckoutOperation:
    if isinstance(request, WriteRequested):
        blobs = {version.content for write in request.writes for version in (*write.expected, write.to) if version}
        return WriteFiles(
            request.writes,
            {blob.blob: content for blob, content in (await ledger.read_all(blobs)).items()},
            all_or_nothing=request.purpose in ("sync", "apply"),
            as_committed=run.started.delivery.mode != "in_place",
            merge=request.merge,
        )
    require_gates(run)
    spec = await ledger.load(run.result(Described).spec)
    tree, pack = await trees.tree_id(run.workspace), await trees.commit_pack(run.workspace, spec)
    return MakeBranch(run.branch_name, tree, spec, pack)


async def result_of(ledger: Ledger, trees: Trees, run: Run, request: Requested, outcome: CheckoutOutcome) -> Result:
    if outcome.error:
        # Not a FilesWritten: the writes stay unconfirmed, so a rollback still looks for them.
        return StageFailed(failure=Failure(request.stage.service, redact(outcome.error), FailureClass.ENVIRONMENT))
    if isinstance(request, WriteRequested):
        kept = {ledger.keep_bytes(content) for content in outcome.contents.values()}
        if not kept.issuperset(references(outcome.changes)):
            raise Refused("The outcome names file contents that it does not carry; upgrade the CLI.")
        return FilesWritten(outcome.written, outcome.conflicts, outcome.changes)
    spec = await ledger.load(run.result(Described).spec)
    commit = await trees.commit(run.workspace, spec.replace(signature=outcome.signature or spec.signature))
    if commit != outcome.commit:
        raise Refused(f"The branch holds {outcome.commit}, but the run's events give {commit}; upgrade the CLI.")
    return Published(run.branch_name, commit=commit, signature=outcome.signature)
