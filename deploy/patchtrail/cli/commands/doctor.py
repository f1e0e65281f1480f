"""`patchtrail doctor`: check the set-up, and say how to fix whatever is missing."""

import argparse
import json
import logging
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

from patchtrail.cli.doctor.checks import needed_checks
from patchtrail.cli.terminal import plain
from patchtrail_contracts.errors import BadInput


class Finding(NamedTuple):
    name: str
    ok: bool
    detail: str


def run(arguments: argparse.Namespace) -> int:
    # A missing server is fetched as a first run would fetch it, and that is said on standard error.
    logging.basicConfig(format="%(message)s")
    logging.getLogger("patchtrail.local.servers.fetch").setLevel(logging.INFO)
    checks = needed_checks()
    with ThreadPoolExecutor(len(checks)) as pool:
        findings = list(pool.map(_examine, checks, checks.values()))
    problems = [finding.detail for finding in findings if not finding.ok]
    if arguments.json:
        report = {"ok": not problems, "checks": [finding._asdict() for finding in findings]}
        print(json.dumps(report | ({"error": " ".join(dict.fromkeys(problems))} if problems else {})))
    else:
        for finding in findings:
            print(f"{'ok' if finding.ok else 'missing':8}{finding.name:10}{plain(finding.detail)}")
    return 2 if problems else 0


def _examine(name: str, check: Callable[[], str]) -> Finding:
    try:
        return Finding(name, True, check())
    except BadInput as problem:
        return Finding(name, False, str(problem))
