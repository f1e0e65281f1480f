"""Every gate but TEST."""

from patchtrail_agent.editing.rules import Edit, keeps_frozen_tests
from patchtrail_agent.editing.scope_limits import changed_lines, unplanned_paths
from patchtrail_contracts import events as e
from patchtrail_contracts.run import RunKind
from patchtrail_contracts.stages import Stage
from patchtrail_forge.pull_request.claims import file_row, proof_of_tests, proof_rows, read_claims
from patchtrail_forge.pull_request.revisions import revision_of_reproduction
from patchtrail_services.evaluator.challenge_gate import challenge
from patchtrail_services.evaluator.evidence import Evidence, Unmet, counted, require
from patchtrail_workspace.git import GitError


async def root(evidence: Evidence) -> str:
    analyzed = evidence.one(Stage.ANALYZE, e.Analyzed)
    diagnosis = await evidence.load(evidence.one(Stage.DIAGNOSE, e.Diagnosed).diagnosis)
    if not analyzed.needs_proof:
        return evidence.words.no_fault
    spans = [span for hypothesis in diagnosis.confirmed for span in hypothesis.evidence]
    require(spans, "No hypothesis has both evidence and a check that confirmed it.")
    entries = await evidence.job.trees.entries(evidence.run.workspace.tree)
    require(any(span.path in entries for span in spans), "The evidence names no file of the base.")
    red = diagnosis.red
    if red is None or not diagnosis.must_pass:
        raise Unmet("No reproduction was run on the base.")
    not_red = {case.id for case in red.cases if case.status in ("passed", "skipped")}
    require(red.exit_status and not_red.isdisjoint(diagnosis.must_pass), "The reproduction is not red on the base.")
    return counted(evidence.words.root_gate, tests=len(diagnosis.must_pass))


async def patch(evidence: Evidence) -> str:
    run, trees = evidence.run, evidence.job.trees
    patched = evidence.each(Stage.PATCH, e.PatchApplied)
    require(not any(result.failure for result in patched.values()), "The patcher refused the patch.")
    require(run.workspace.changes, "The patch changes nothing.")
    require(not run.stale_patches, "Edits of a failed attempt are still in the workspace.")
    workspace = run.workspace.base
    for change in (change for record in run.patches for change in record.event.changes):
        found = await trees.read(workspace, change.path)
        require(found == await trees.file(change.before), "An edit was made to another version of its file.")
        workspace = workspace.edited([change])
    if run.kind is RunKind.FIX:
        nodes = evidence.one(Stage.PLAN, e.Planned).nodes
        require(all(node.id in patched for node in nodes), "A node of the plan has no patch.")
        for frozen in evidence.one(Stage.FREEZE, e.PatchApplied).changes:
            edit = Edit(frozen.path, await trees.file(frozen.after), await trees.read(workspace, frozen.path))
            require(keeps_frozen_tests(edit), "A frozen test was edited.")
        await _require_same_delivery(evidence)
    return counted(evidence.words.patch_gate, files=len(workspace.changes))


async def _require_same_delivery(evidence: Evidence) -> None:
    job, workspace = evidence.job, evidence.run.workspace
    described = evidence.one(Stage.DESCRIBE, e.Described)
    try:
        delivered = await job.trees.changes_in_patch(workspace.base, await job.ledger.read(described.diff))
    except GitError:
        raise Unmet("The delivered diff does not apply to the base.") from None
    require(delivered == workspace.changes, "The delivered diff is not what was tested.")
    commit = await job.trees.commit(workspace, await evidence.load(described.spec))
    require(commit == described.commit, "The commit is not what was tested.")


async def diff(evidence: Evidence) -> str:
    reviewed = evidence.one(Stage.REVIEW, e.Reviewed)
    evidence.require_current(Stage.REVIEW)
    evidence.cited.update(record.seq for record in evidence.run.patches)
    remarks = [remark for remark in (await evidence.load(reviewed.review)).remarks if remark.source != "model"]
    blocking = sorted({remark.source for remark in remarks if remark.blocking})
    require(not blocking, f"These rules refuse the patch: {', '.join(blocking)}.")
    lines, limit = await changed_lines(evidence.job), evidence.run.settings.max_changed_lines
    is_allowed = evidence.run.settings.allows("size")
    require(lines <= limit or is_allowed, f"{lines} changed lines are more than the {limit} allowed.")
    require(not await unplanned_paths(evidence.job), "The patch changes files outside the plan.")
    return counted(evidence.words.diff_gate, lines=lines, remarks=len(remarks))


async def description(evidence: Evidence) -> str:
    body = (await evidence.load(evidence.one(Stage.DESCRIBE, e.Described).pull_request)).body
    words = evidence.words
    report = await evidence.load(evidence.one(Stage.COMPARE, e.TestsCompared).report)
    claims, redact = read_claims(body, words), evidence.job.redact
    files = {file_row(change.replace(path=redact(change.path)), words) for change in evidence.run.workspace.changes}
    require(claims.files == files, "The description's files are not those of the patch.")
    proofs = set(proof_rows(list(map(redact, report.fixed)), map(redact, report.ran), words))
    require(claims.proofs <= proofs, "The description names a test that did not turn from red to green.")
    failing = (await evidence.load(evidence.one(Stage.DIAGNOSE, e.Diagnosed).diagnosis)).to_repair
    unproven = proof_of_tests(report, failing, words) or words.no_proof
    require(claims.proofs if proofs else unproven in body, "The description does not say what proves the change.")
    require(len(proofs - claims.proofs) == claims.more_proofs, "The description miscounts the tests that prove it.")
    revisions = {await revision_of_reproduction(evidence.job, words)} - {""}
    require(claims.revisions == revisions, "The description misstates what became of the first reproduction.")
    counts = (len(report.ran), len(report.broken))
    require(claims.counts == {counts}, "The description's test counts are not those of the record.")
    is_told = not report.changed_expectations or words.expectations_note in body
    require(is_told, "The description leaves out the changed expectations.")
    return counted(words.description_gate, files=len(files), proofs=len(claims.proofs))


async def accept(evidence: Evidence) -> str:
    review = await evidence.load(evidence.one(Stage.REVIEW, e.Reviewed).review)
    evidence.require_current(Stage.REVIEW)
    require(review.approved, "The reviewer did not approve.")
    require(not any(remark.blocking for remark in review.remarks), "The review has a blocking remark.")
    return f"{evidence.words.accept_gate} {await challenge(evidence)}".strip()
