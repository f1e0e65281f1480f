import argparse
from pathlib import Path

from patchtrail.cli.connection import open_gateway
from patchtrail.cli.json_output import print_json
from patchtrail.cli.repo_name import repo_name
from patchtrail.cli.terminal import plain
from patchtrail_contracts.base import Value
from patchtrail_contracts.report import RunReport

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
