"""What a run gives its user: the files of `--out`."""

import re

import msgspec

from patchtrail_contracts.events import Described, Diagnosed, Evaluated, TestsCompared
from patchtrail_contracts.run import Run
from patchtrail_forge.pull_request.answers import answer_text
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
    if run.status == "completed" and (described := run.find(Described)):
        pull_request = await ledger.load(described.pull_request)
        body = with_gates(pull_request.body, run.records(Evaluated)[None])
        files["patch.diff"] = await trees.diff(run.workspace.base, run.workspace)
        files["pr.md"] = f"# {pull_request.title}\n\n{body.rstrip()}\n".encode()
    return files
