"""Prints a run's report, and chooses the exit status that goes with it."""

import argparse
import os
import shlex
import sys
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import TextIO
from urllib.parse import quote

from patchtrail.cli.findings import finding_facts
from patchtrail.cli.gateway_client import Gateway
from patchtrail.cli.json_output import print_json
from patchtrail.cli.out_folder import write_files
from patchtrail.cli.terminal import plain, styled
from patchtrail_contracts.errors import BadInput, Unavailable
from patchtrail_contracts.report import RunReport, Spending, TestLists
from patchtrail_contracts.rule_names import allow_hint, flag_name
from patchtrail_contracts.text import head_and_tail
from patchtrail_forge.addresses import is_url

EXIT_STATUSES = {"completed": 0, "failed": 1, "waiting": 3, "running": 3, "answered": 4, "cancelled": 130}
_MOST_COMPLAINTS = 20
_COLOURS = {"completed": "green", "answered": "green", "failed": "red"}
_MOST_NAMED = 10
_LONGEST_OUTPUT = 1500
_TO_RUN_A_CHECK = "Add the tool to the project's development dependencies, or set `lint` in patchtrail.toml."


def page_link(gateway: Gateway, run_id: str, stream: TextIO) -> str:
    """Only a person at a terminal gets the token, and in the fragment, which a browser sends to no server."""
    signed_in = stream.isatty() and not os.environ.get("CI")
    return f"{gateway.url}/#/runs/{run_id}" + (f"?token={quote(gateway.token, safe='')}" if signed_in else "")


def finish_command(gateway: Gateway, report: RunReport, arguments: argparse.Namespace) -> int:
    """Write `--out`, print the run, and give the exit status that goes with it."""
    more = []
    if not arguments.json and (output := failure_output(gateway, report, _LONGEST_OUTPUT)):
        more.append(("output", output))
    if out := getattr(arguments, "out", None):
        write_files(Path(out), gateway.get(f"/runs/{report.run_id}/files", dict[str, bytes]))
        more.append(("files", out))
    if report.task.status == "completed" and report.mode == "branch" and report.branch and not is_url(report.repo):
        more.append(("next", f"git merge {shlex.quote(report.branch)}, or patchtrail apply {report.run_id}"))
    print_report(report, arguments, more)
    return EXIT_STATUSES[report.task.status]


def failure_output(gateway: Gateway, report: RunReport, longest: int) -> str:
    """What the failing tests or commands said. The challenger's would only repeat its findings."""
    if report.failure and report.failure.detail and report.failure.service != "challenger":
        with suppress(BadInput, Unavailable):
            detail = gateway.get(f"/blobs/{report.failure.detail.blob}", bytes)
            return head_and_tail(detail.decode(errors="replace").strip(), longest)
    return ""


def print_report(report: RunReport, arguments: argparse.Namespace, more: Sequence[tuple[str, str]] = ()) -> None:
    if arguments.json:
        print_json(report)
        return
    status = styled(report.task.status, _COLOURS.get(report.task.status, "yellow"), sys.stdout)
    print(f"Run {report.run_id} {status}: {plain(report.title or '')}")
    for label, text in (*facts_of(report), *more):
        print(f"  {label:<9}{plain(text)}".replace("\n", "\n" + " " * 11))


def facts_of(report: RunReport) -> list[tuple[str, str]]:
    failure, rollback = report.failure, report.finalization.rollback
    facts = [("repo", report.repo)]
    if report.task.status == "running":
        facts.append(("stage", report.task.stage or "starting"))
    if report.task.question:
        facts += [("question", report.task.question), ("answer", f'patchtrail resume {report.run_id} --message "…"')]
        if report.task.needs_approval:
            facts.append(("approve", f"patchtrail resume {report.run_id} --approve"))
    elif failure:
        facts.append(("failure", failure.reason))
    facts += [("cause", cause) for cause in report.causes]
    if answer := report.answer:
        places = ", ".join(f"{span.path}:{span.start}" for span in answer.evidence)
        told = {"answer": answer.text, "quote": answer.quote, "fixed by": answer.fixed_by}
        told |= {"command": answer.command, "output": answer.output, "see": places}
        facts += [(label, text) for label, text in told.items() if text]
    if any(gate.events for gate in report.gates.values()):
        facts += [(name, f"{gate.result}  {gate.evidence}") for name, gate in report.gates.items()]
    if report.tests:
        facts += _test_facts(report.tests)
    for result in report.lint:
        cure = [_TO_RUN_A_CHECK] if "is not installed" in (result.not_run or "") else []
        facts.append(("lint", "\n".join(map(str, (result, *result.new[:_MOST_COMPLAINTS], *cure)))))
    for remark in (remark for remark in report.remarks if remark.blocking or remark.allowed):
        place = f"{remark.path}: " if remark.path else ""
        hint = f" {allow_hint(remark.source)}" if remark.blocking and remark.source != "model" else ""
        facts.append(("rule", f"{flag_name(remark.source)}: {place}{remark.message}{hint}"))
    # The linters have their own lines above.
    mild = [remark for remark in report.remarks if not (remark.blocking or remark.allowed or remark.source == "lint")]
    facts += [("remark", ": ".join(filter(None, [remark.path, remark.message]))) for remark in mild[:_MOST_NAMED]]
    facts += finding_facts(report)
    if report.actions:
        facts.append(("people", "\n".join(f"{it.what.replace('_', ' ')} by {it.by}" for it in report.actions)))
    if report.allowed:
        facts.append(("allowed", ", ".join(report.allowed)))
    # No other run has touched the user's files.
    if rollback and rollback.status != "not_required" and report.mode == "in_place":
        facts.append(("rollback", f"{rollback.status}: {', '.join(rollback.restored) or 'no file'} restored"))
        facts += [("conflict", f"{conflict.path}: {conflict.reason}") for conflict in rollback.conflicts]
    facts += [("note", issue) for issue in report.finalization.issues]
    if report.post_error:
        facts.append(("note", f"Nothing was posted. {report.post_error}"))
    spent = {"model": report.usage, "earlier": report.earlier_usage}
    facts += [(label, _spending(usage)) for label, usage in spent.items() if usage and usage.model_calls]
    delivered = {"commit": report.commit, "branch": report.branch, "PR": report.pull_request}
    delivered |= {"verdict": report.verdict, "redone": report.redone_by}
    return facts + [(label, text) for label, text in delivered.items() if text]


def _spending(usage: Spending) -> str:
    cost = "price unknown" if usage.cost_usd is None else f"${usage.cost_usd:.2f}"
    return f"{usage.model_calls} calls, {usage.input_tokens + usage.output_tokens:,} tokens, {cost}"


def _test_facts(tests: TestLists) -> list[tuple[str, str]]:
    """What the verdict rests on, and what it does not vouch for. `--json` has the whole lists."""
    groups = (
        ("proof", "turned from red to green", tests.fixed),
        ("changed", "now expect something else", tests.changed_expectations),
        ("old red", "fail on the base too", tests.failing_on_base),
        ("flaky", "sometimes fail on the base too", tests.flaky),
        ("not run", "cannot run in the sandbox", sorted(set(tests.not_run) - set(tests.too_slow))),
        ("not run", "did not fit in the time budget", tests.too_slow),
        ("skipped", "are skipped on the base too", tests.skipped),
    )
    facts = [
        (label, "\n".join([f"{len(ids)} that {why}:", *ids[:_MOST_NAMED], *["…"] * (len(ids) > _MOST_NAMED)]))
        for label, why, ids in groups
        if ids
    ]
    return facts + [("stopped", "at the first refusal, so not every test may have run")] * tests.ended_early
