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


class CheckResult(NamedTuple):
    name: str
    ok: bool
    detail: str


def run(arguments: argparse.Namespace) -> int:
    # A missing server is fetched as a first run would fetch it, and that is said on standard error.
    logging.basicConfig(format="%(message)s")
    logging.getLogger("patchtrail.local.servers.fetch").setLevel(logging.INFO)
    checks = needed_checks()
    with ThreadPoolExecutor(len(checks)) as pool:
        results = list(pool.map(_examine, checks, checks.values()))
    problems = [result.detail for result in results if not result.ok]
    if arguments.json:
        report = {"ok": not problems, "checks": [result._asdict() for result in results]}
        print(json.dumps(report | ({"error": " ".join(dict.fromkeys(problems))} if problems else {})))
    else:
        for result in results:
            print(f"{'ok' if result.ok else 'missing':8}{result.name:10}{plain(result.detail)}")
    return 2 if problems else 0


def _examine(name: str, check: Callable[[], str]) -> CheckResult:
    try:
        return CheckResult(name, True, check())
    except BadInput as problem:
        return CheckResult(name, False, str(problem))
