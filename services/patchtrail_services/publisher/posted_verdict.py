"""Puts a verdict on its pull request: a check beside the commit, and one text that later pushes rewrite."""

from patchtrail_contracts.report import RunReport
from patchtrail_contracts.run import Run, RunKind
from patchtrail_contracts.settings import JudgedPull
from patchtrail_forge.port import OWN_CHECKS, OWN_MARK, Check, Forge
from patchtrail_forge.pull_request.findings import finding_text, review_text
from patchtrail_forge.pull_request.markdown import code, one_line, prose
from patchtrail_forge.pull_request.phrases import Phrases, phrases_for
from patchtrail_forge.pull_request.verdict import annotations, summary
from patchtrail_ledger.client import Ledger
from patchtrail_runtime.full_report import full_report

#: GitHub takes 65,535 bytes in a check's summary.
MOST_BYTES = 60_000


async def post_verdict(ledger: Ledger, forge: Forge, run: Run, pull: JudgedPull) -> None:
    check = Check(f"{OWN_CHECKS}{run.kind}", run.id, "running", "Running", f"Run {run.id}")
    if run.status == "running":
        await forge.set_check(pull.head, check)
        return
    if run.status == "cancelled":
        await forge.set_check(pull.head, check.replace(state="cancelled", title="Cancelled"))
        return
    report, words = await full_report(ledger, run), await phrases_for(ledger, run)
    if run.status == "waiting":
        # A check that is completed cannot be opened again, so it would never show the verdict.
        text = f"{words.waiting}\n\n> {prose(report.task.question or '')}"
        check = check.replace(title="Waiting", summary=text)
    else:
        truncation_note = words.verdict_shortened.format(command=code(f"patchtrail show {run.id}"))
        text = _truncated(_parts(report, words), truncation_note)
        check = check.replace(
            state="passed" if run.status == "completed" else "failed",
            title=one_line(report.failure.reason, 140) if report.failure else "Passed",
            summary=text,
            annotations=tuple(annotations(report)),
        )
    if await forge.set_check(pull.head, check) and run.kind is RunKind.CHECK:
        return
    mark = f"{OWN_MARK} {run.kind} of "
    earlier = await forge.own_review(pull.number, mark)
    if earlier and (head := (await forge.pull(pull.number)).head) != pull.head and earlier.body.startswith(mark + head):
        return  # A run on a later push has overtaken this one.
    footer = f"<sub>{words.judged.format(commit=pull.head)} {words.run.format(run=run.id)}</sub>"
    await forge.put_review(pull.number, pull.head, f"{mark}{pull.head} -->\n{text}\n\n{footer}", earlier)


def _parts(report: RunReport, words: Phrases) -> list[str]:
    """Pieces that are each whole Markdown. A review shows the gates only if one refuses, or it could not finish."""
    found = [f"{finding_text(finding, words)}\n" for finding in report.findings] or [review_text(report, words)]
    if report.tried is not None and all(gate.passed for gate in report.gates.values()):
        return found
    return [*found, "", *summary(report).split("\n")]


def _truncated(parts: list[str], truncation_note: str) -> str:
    kept, room = [], MOST_BYTES
    for part in parts:
        if (size := len(part.encode()) + 1) <= room:
            kept.append(part)
            room -= size
    return "\n".join(kept if len(kept) == len(parts) else [*kept, "", truncation_note]).strip()
