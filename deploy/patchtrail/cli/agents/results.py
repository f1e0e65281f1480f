"""What an agent is told: a few lines, of which the last says what to do next."""

from contextlib import suppress

import msgspec

from patchtrail.cli.connection import open_gateway
from patchtrail.cli.run_report import facts_of, failure_output
from patchtrail_contracts.errors import BadInput, Unavailable
from patchtrail_contracts.report import RunReport
from patchtrail_contracts.search_results import Findings, Understanding
from patchtrail_contracts.text import head_and_tail

MOST_LISTED = 8
LONGEST_FACT = 1500
LONGEST_FACTS = 8000
LONGEST_DETAIL = 4000


class _WithUnderstanding(msgspec.Struct):
    understanding: Understanding


def describe_places(output: bytes) -> str:
    """`output` is that of `locate --json`."""
    found = msgspec.json.decode(output, type=Findings)
    edit_points = msgspec.json.decode(output, type=_WithUnderstanding).understanding.edit_points
    if not found.files:
        return "No file matches.\nNext: ask again with the names, messages or stack trace that belong to the problem."
    symbols = list(dict.fromkeys((*edit_points, *found.symbols)))
    sections = {
        "Files, best first:": [f"{file.path}  {' '.join(file.evidence[:1])}" for file in found.files],
        "Symbols:": [f"{symbol.name}  {symbol.path}:{symbol.start}" for symbol in symbols],
        "Tests:": list(found.tests),
    }
    lines = [line for title, items in sections.items() if items for line in (title, *items[:MOST_LISTED])]
    return "\n".join([*lines, "Next: read the first few. This is a ranking, and proves nothing."])


def describe_run(report: RunReport) -> str:
    lines = [f"Run {report.run_id}: {_outcome(report)}.", head_and_tail("\n".join(_facts(report)), LONGEST_FACTS)]
    with suppress(BadInput, Unavailable):
        if report.failure and (output := failure_output(open_gateway(), report, LONGEST_DETAIL)):
            lines.append(f"output:\n{output}")
    return "\n".join(filter(None, [*lines, f"Next: {_next_step(report)}"]))


def _outcome(report: RunReport) -> str:
    if report.task.status == "completed" and not report.is_fix:
        return "the change passes"
    return "the change is refused" if report.is_refusal else report.task.status


def _facts(report: RunReport) -> list[str]:
    # The commands for a terminal are left out, and so is a gate that only repeats the failure.
    unwanted = {"repo", "approve", "answer" if report.task.question else ""}
    unwanted.update(report.gates if report.failure else ())
    return [
        f"{label}: {head_and_tail(text, LONGEST_FACT)}" for label, text in facts_of(report) if label not in unwanted
    ]


def _next_step(report: RunReport) -> str:
    run = report.run_id
    match report.task.status:
        case "running":
            return f"call `follow` with run_id {run}."
        case "waiting" if report.task.needs_approval:
            return f"show the user this plan. Only they may approve it, with `patchtrail resume {run} --approve`."
        case "waiting":
            return f"put that right or ask the user, then call `follow` with run_id {run} and an `answer`."
        case "completed" if report.is_fix:
            place = f"on the branch {report.branch}" if report.branch else "ready"
            return f"the fix is {place}. `patchtrail apply {run}` puts it into the working tree."
        case "completed":
            return "nothing is left to mend. Tell the user of anything above that did not run or that changed."
        case "answered":
            return "nothing is to change. Pass the answer on to the user."
        case "failed" if report.is_refusal:
            return (
                "mend the code, and check again. Do not weaken a test to pass. "
                "If the user asked for what is refused, tell them: only they may allow it."
            )
        case "failed" if report.is_fix:
            return f"tell the user. Nothing was changed, and `patchtrail retry {run}` goes on from there."
        case "failed":
            return "there is no verdict on the change. Tell the user why."
    return "nothing; the run was cancelled."
