"""Writes to the checkout for `apply` and `rollback`. The intent is recorded first, and the outcome afterwards."""

import argparse
from pathlib import Path

import msgspec

from patchtrail.cli.connection import open_gateway
from patchtrail.cli.follow_run import perform_operation
from patchtrail.cli.repo_name import repo_name
from patchtrail_contracts.errors import BadInput
from patchtrail_contracts.events import FilesWritten, Result
from patchtrail_contracts.report import RunReport


def write(arguments: argparse.Namespace, purpose: str, *, merge: bool = False) -> tuple[RunReport, FilesWritten]:
    gateway = open_gateway()
    report = gateway.get(f"/runs/{arguments.run}", RunReport)
    repo = repo_name(arguments.repo or (report.repo if Path(report.repo).is_dir() else "."))
    opened = gateway.send(
        "POST", f"/runs/{report.run_id}/errands", dict[str, int], {"purpose": purpose, "merge": merge, "checkout": repo}
    )
    recorded = perform_operation(gateway, report.run_id, opened["errand"], repo)
    if failure := msgspec.json.decode(recorded, type=Result).failure:
        raise BadInput(failure.reason)
    return report, msgspec.json.decode(recorded, type=FilesWritten)
