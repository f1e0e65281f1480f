"""What commands share: finding the gateway, and printing a run."""

import argparse
import os
import sys
from pathlib import Path
from typing import TextIO
from urllib.parse import quote

import msgspec

from patchtrail.cli.gateway_client import Gateway
from patchtrail.cli.terminal import plain, styled
from patchtrail.local.client import Connection, connect
from patchtrail_contracts.errors import BadInput
from patchtrail_contracts.report import RunReport
from patchtrail_forge.account import account_in
from patchtrail_gateway.settings import base_url_in, key_in, model_in

EXIT_STATUSES = {"completed": 0, "failed": 1, "waiting": 3, "running": 3, "cancelled": 130}
_COLOURS = {"completed": "green", "failed": "red"}
_DELIVERED = ("patch.diff", "pr.md")


def is_remote() -> bool:
    return bool(os.environ.get("PATCHTRAIL_URL"))


def open_gateway(*, local: bool = False) -> Gateway:
    if is_remote() and not local:
        return Gateway(
            os.environ["PATCHTRAIL_URL"].strip(), os.environ.get("PATCHTRAIL_TOKEN", "").strip(), local=False
        )
    return Gateway(*connect(), local=True)


def hand_over_model(connection: Connection) -> None:
    """Make this shell's model the one that the local stack's REST runs use."""
    if model := model_in(os.environ):
        Gateway(*connection, local=True).send("PUT", "/model", bytes, {"model": model, "key": key_in(os.environ)})


def hand_over_forge(connection: Connection) -> None:
    """Make this shell's forge the one that the local stack's webhooks and REST runs use."""
    if (account := account_in(os.environ)).token or account.webhook_secret:
        Gateway(*connection, local=True).send("PUT", "/forge", bytes, {"forge": account})


def page_link(gateway: Gateway, run_id: str, stream: TextIO) -> str:
    """Only a person at a terminal gets the token, and in the fragment, which a browser sends to no server."""
    signed_in = stream.isatty() and not os.environ.get("CI")
    return f"{gateway.url}/#/runs/{run_id}" + (f"?token={quote(gateway.token, safe='')}" if signed_in else "")


def key_for(gateway: Gateway, run_id: str) -> str | None:
    """This shell's model key, but only for a local run that uses this shell's model server."""
    if not (gateway.local and (key := key_in(os.environ))):
        return None
    model = next(gateway.events(run_id, 0))["event"]["model"]
    return key if model and model["base_url"] == base_url_in(os.environ) else None


def print_json(value: object) -> None:
    sys.stdout.buffer.write(msgspec.json.encode(value) + b"\n")


def prepare_out(arguments: argparse.Namespace) -> None:
    """Find out that `--out` cannot be written before anything is paid for."""
    if not arguments.out:
        return
    folder = next(place for place in (Path(arguments.out), *Path(arguments.out).absolute().parents) if place.exists())
    if not (folder.is_dir() and os.access(folder, os.W_OK)):
        raise BadInput(f"Cannot write to {arguments.out}; give --out a folder that you can write to.")


def conclude(gateway: Gateway, report: RunReport, arguments: argparse.Namespace) -> int:
    """Write `--out`, print the run, and give the exit status that goes with it."""
    if out := getattr(arguments, "out", None):
        write_files(Path(out), gateway.get(f"/runs/{report.run_id}/files", dict[str, bytes]))
    print_report(report, arguments)
    return EXIT_STATUSES[report.task.status]


def write_files(folder: Path, files: dict[str, bytes]) -> None:
    try:
        for name in _DELIVERED:  # An earlier run's patch must not pass for this one's.
            (folder / name).unlink(missing_ok=True)
        (folder / "tests").mkdir(parents=True, exist_ok=True)
        for name, content in files.items():
            (folder / ("tests" if name.startswith("tests/") else "") / Path(name).name).write_bytes(content)
    except OSError as error:
        raise BadInput(f"Cannot write to {folder} ({error.strerror}); `patchtrail show --out` tries again.") from None


def print_report(report: RunReport, arguments: argparse.Namespace) -> None:
    if arguments.json:
        print_json(report)
        return
    status = styled(report.task.status, _COLOURS.get(report.task.status, "yellow"), sys.stdout)
    print(f"Run {report.run_id} {status}: {plain(report.title or '')}")
    for label, text in _facts(report):
        print(f"  {label:<9}{plain(text)}".replace("\n", "\n" + " " * 11))


def _facts(report: RunReport) -> list[tuple[str, str]]:
    failure, rollback, usage = report.failure, report.finalization.rollback, report.usage
    facts = [("repo", report.repo)]
    if report.task.status == "running":
        facts.append(("stage", report.task.stage or "starting"))
    if report.task.question:
        facts += [("question", report.task.question), ("answer", f'patchtrail resume {report.run_id} --message "…"')]
    elif failure:
        facts.append(("failure", f"{failure.service} ({failure.kind}): {failure.reason}"))
    if any(gate.events for gate in report.gates.values()):
        facts += [
            (name, f"{'pass' if gate.passed else 'FAIL'}  {gate.evidence}") for name, gate in report.gates.items()
        ]
    if report.tests and report.tests.too_slow:
        facts.append(("too slow", f"not run, or only in part: {', '.join(report.tests.too_slow)}"))
    if rollback and rollback.status != "not_required":
        facts.append(("rollback", f"{rollback.status}: {', '.join(rollback.restored) or 'no file'} restored"))
        facts += [("conflict", f"{conflict.path}: {conflict.reason}") for conflict in rollback.conflicts]
    facts += [("note", issue) for issue in report.finalization.issues]
    if usage.model_calls:
        cost = "price unknown" if usage.cost_usd is None else f"${usage.cost_usd:.2f}"
        facts.append(
            ("model", f"{usage.model_calls} calls, {usage.input_tokens + usage.output_tokens:,} tokens, {cost}")
        )
    delivered = {"commit": report.commit, "branch": report.branch, "PR": report.pull_request}
    delivered |= {"verdict": report.verdict, "redone": report.redone_by}
    return facts + [(label, text) for label, text in delivered.items() if text]
