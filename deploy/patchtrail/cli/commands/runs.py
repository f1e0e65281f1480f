import argparse
from pathlib import Path

from patchtrail.cli.common import open_gateway, print_json
from patchtrail.cli.terminal import plain
from patchtrail_contracts.base import Value
from patchtrail_contracts.report import RunReport
from patchtrail_forge.addresses import is_url, plain_url
from patchtrail_workspace.checkout import Checkout

PAGE = 500


class Page(Value):
    runs: list[RunReport]
    next: str | None


def run(arguments: argparse.Namespace) -> int:
    repo = repo_name(arguments.repo) if arguments.repo else None
    gateway, before = open_gateway(), None
    runs: list[RunReport] = []
    while len(runs) < arguments.limit:
        page = gateway.get("/runs", Page, repo=repo, before=before, limit=min(PAGE, arguments.limit - len(runs)))
        runs += page.runs
        if not (before := page.next):
            break
    if arguments.json:
        print_json(runs)
        return 0
    for report in runs:
        started = f"{report.started_at.astimezone():%Y-%m-%d %H:%M}" if report.started_at else ""
        print(plain(f"{report.run_id}  {started}  {report.task.status:<9}  {Path(report.repo).name}: {report.title}"))
    if not runs:
        print("No runs yet; try `patchtrail demo`.")
    return 0


def repo_name(given: str) -> str:
    """The name under which runs and memory are filed: a URL as it is, a folder as its repository's root."""
    if is_url(given):
        return plain_url(given)
    with Checkout(Path(given)) as checkout:
        return str(checkout.root)
