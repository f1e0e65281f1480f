"""What a run gives its user: the files of `--out`."""

import posixpath
import re

import msgspec

from patchtrail_contracts.challenge import Challenge
from patchtrail_contracts.events import Described, Diagnosed, Evaluated, TestsCompared
from patchtrail_contracts.report import RunReport
from patchtrail_contracts.run import Run
from patchtrail_forge.pull_request.answers import answer_text
from patchtrail_forge.pull_request.findings import review_text
from patchtrail_forge.pull_request.gate_table import with_gates
from patchtrail_forge.pull_request.phrases import phrases_for
from patchtrail_ledger.client import History, Ledger
from patchtrail_runtime.full_report import full_report
from patchtrail_workspace.trees import Trees


async def output_files(ledger: Ledger, trees: Trees, run: Run, history: History | None = None) -> dict[str, bytes]:
    """A completed run has a patch and a description, an answered one its answer, and any its evaluation and logs."""
    summary = await full_report(ledger, run, history)
    files = {"evaluation.json": msgspec.json.format(msgspec.json.encode(summary)) + b"\n"}
    if summary.answer:
        text = answer_text(summary.answer, run.started.snapshot.commit, await phrases_for(ledger, run))
        files["answer.md"] = f"{text}\n".encode()
    compared, diagnosed = run.find(TestsCompared), run.find(Diagnosed)
    runs = (await ledger.load(compared.report)).runs if compared else {}
    if not runs and diagnosed and (red := (await ledger.load(diagnosed.diagnosis)).red):
        runs = {"reproduction": red}
    for label, test_run in runs.items():
        files[f"tests/{re.sub(r'[^A-Za-z0-9_-]', '-', label)}.log"] = await ledger.read(test_run.log)
    if run.is_check and run.challenge:
        files |= await _review_files(ledger, trees, run, summary, await ledger.load(run.challenge))
    if run.status == "completed" and (described := run.find(Described)):
        pull_request = await ledger.load(described.pull_request)
        body = with_gates(pull_request.body, run.records(Evaluated)[None])
        files["patch.diff"] = await trees.diff(run.workspace.base, run.workspace)
        files["pr.md"] = f"# {pull_request.title}\n\n{body.rstrip()}\n".encode()
    return files


async def _review_files(
    ledger: Ledger, trees: Trees, run: Run, summary: RunReport, found: Challenge
) -> dict[str, bytes]:
    """The review's text, each finding's command and test file, and a diff that adds all the tests to the patch."""
    files = {"review.md": f"{review_text(summary, await phrases_for(ledger, run))}\n".encode()}
    if found.tests:
        files["tests.diff"] = await trees.diff(run.workspace, run.workspace.edited(found.tests))
    for number, finding in enumerate(found.serious, 1):
        files[f"tests/finding-{number}.sh"] = f"{finding.command.rstrip()}\n".encode()
        if finding.test_file:
            files[f"tests/finding-{number}-{posixpath.basename(finding.test_path)}"] = await ledger.read(
                finding.test_file
            )
    return files
