import argparse
import os
from collections.abc import Mapping
from pathlib import Path

from patchtrail.cli.connection import open_gateway, secret_fields
from patchtrail.cli.follow_run import Follower
from patchtrail.cli.out_folder import prepare_out
from patchtrail.cli.run_report import finish_command
from patchtrail.cli.start_run import command_flags
from patchtrail_contracts.redaction import redact, secrets_in
from patchtrail_contracts.report import RunReport
from patchtrail_contracts.settings import COMMIT_RULES
from patchtrail_gateway.settings import FILE, overrides_in


def run(arguments: argparse.Namespace) -> int:
    prepare_out(arguments)
    gateway = open_gateway()
    answer = {
        "message": arguments.message and redact(arguments.message, secrets_in(os.environ)),
        "approve": arguments.approve,
        **_corrections(gateway.get(f"/runs/{arguments.run}", RunReport), arguments),
        **secret_fields(gateway, arguments.run),
    }
    follower = Follower(gateway)
    with follower.cancelling_on_interrupt():
        resumed = gateway.send("POST", f"/runs/{arguments.run}/resume", RunReport, answer)
        report = follower.follow(resumed.run_id, resumed.version)
    return finish_command(follower.gateway, report, arguments)


def _corrections(report: RunReport, arguments: argparse.Namespace) -> Mapping[str, object]:
    """The commands from flags and, for a run that waits, all else that a person may have put right meanwhile."""
    flags = command_flags(arguments)
    if report.task.status != "waiting":
        return flags
    wanted = ("setup", "build", *COMMIT_RULES)
    variables = {name: given for name, given in overrides_in(os.environ).items() if name in wanted}
    file = Path(report.repo, FILE)
    content = file.read_bytes() if file.is_absolute() and file.is_file() else None
    return {"search_path": os.environ.get("PATH"), "settings_file": content} | variables | flags
