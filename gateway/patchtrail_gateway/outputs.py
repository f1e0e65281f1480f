"""What a run gives its user: the report, and the files of `--out`."""

import re

import msgspec

from patchtrail_contracts.events import Described, Diagnosed, Evaluated, Planned, Reviewed, TestsCompared
from patchtrail_contracts.gate_table import with_gates
from patchtrail_contracts.report import RunReport, TestLists, report
from patchtrail_contracts.run import Run, RunKind
from patchtrail_forge.pull_request.answers import answer_text
from patchtrail_forge.pull_request.phrases import phrases_for
from patchtrail_ledger.client import History, Ledger
from patchtrail_workspace.trees import Trees


async def full_report(ledger: Ledger, run: Run, history: History | None = None) -> RunReport:
    """The report, with the details that artifacts hold. `history` is for a run that is not in this ledger."""
    first = (history or await ledger.history(run.id, beyond=0))[0]
    summary = report(run).replace(title=(await ledger.load(run.started.issue)).title, started_at=first.at)
    if compared := run.find(TestsCompared):
        tests = msgspec.convert(await ledger.load(compared.report), TestLists, from_attributes=True)
        summary = summary.replace(tests=tests)
        runs = (await ledger.load(compared.report)).runs.values()
        summary = summary.replace(lint=tuple(each.lint for each in runs if each.lint))
    elif run.kind is RunKind.CHECK and run.ended:
        summary = summary.replace(tests=TestLists())
    if reviewed := run.find(Reviewed):
        summary = summary.replace(remarks=(await ledger.load(reviewed.review)).remarks)
    if run.status == "answered":
        summary = summary.replace(answer=(await ledger.load(run.result(Diagnosed).diagnosis)).answer)
    if summary.task.question and run.asked and run.asked.approval:
        plan = await ledger.load(run.result(Planned).plan)
        steps = [f"{n.id}: {n.output} ({', '.join(n.files)})" for n in plan.nodes if n.id in run.asked.approval]
        summary = summary.replace(task=summary.task.replace(question="\n".join([summary.task.question, *steps])))
    return summary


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
