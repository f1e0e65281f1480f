"""A run's report, completed from its artifacts."""

import msgspec

from patchtrail_contracts.events import Diagnosed, Planned, Reviewed, TestsCompared
from patchtrail_contracts.report import RunReport, TestLists, report
from patchtrail_contracts.run import Run
from patchtrail_ledger.client import History, Ledger


async def full_report(ledger: Ledger, run: Run, history: History | None = None) -> RunReport:
    """The report, with the details that artifacts hold. `history` is for a run that is not in this ledger."""
    first = (history or await ledger.history(run.id, beyond=0))[0]
    summary = report(run).replace(title=(await ledger.load(run.started.issue)).title, started_at=first.at)
    if compared := run.find(TestsCompared):
        tests = msgspec.convert(await ledger.load(compared.report), TestLists, from_attributes=True)
        summary = summary.replace(tests=tests)
        runs = (await ledger.load(compared.report)).runs.values()
        summary = summary.replace(lint=tuple(each.lint for each in runs if each.lint))
    elif run.is_check and run.ended:
        summary = summary.replace(tests=TestLists())
    if reviewed := run.find(Reviewed):
        summary = summary.replace(remarks=(await ledger.load(reviewed.review)).remarks)
    if run.challenge:
        found = await ledger.load(run.challenge)
        summary = summary.replace(findings=found.serious, differences=found.differences, tried=found.tried or None)
    if diagnosed := run.find(Diagnosed):
        diagnosis = await ledger.load(diagnosed.diagnosis)
        causes = tuple(hypothesis.claim for hypothesis in diagnosis.confirmed)
        summary = summary.replace(causes=causes, answer=diagnosis.answer if run.status == "answered" else None)
    if summary.task.question and run.asked and run.asked.approval:
        plan = await ledger.load(run.result(Planned).plan)
        steps = [f"{n.id}: {n.output} ({', '.join(n.files)})" for n in plan.nodes if n.id in run.asked.approval]
        summary = summary.replace(task=summary.task.replace(question="\n".join([summary.task.question, *steps])))
    return summary
