"""Does `check` agree with a project's own test command on small seeded mutations, and how long does each take?

    python -m tests.benchmarks.mutations [--count 20] [--seed 1] 'CHECKOUT=TEST COMMAND'...

Each checkout must be clean and have its dependencies installed. A mutation is written into it for as long as the
project's command runs. Exits 1 if `check` passes what the command catches, or if its tester refuses anything else.
"""

import argparse
import json
import os
import random
import signal
import statistics
import subprocess
import sys
import tempfile
import time
from collections import Counter
from contextlib import contextmanager
from pathlib import Path

from patchtrail_code.languages.file_roles import is_left_out, role_of
from patchtrail_services.reviewer.source import Source
from tests.support.repos import git

FLIPPED = {"==": "!=", "!=": "==", "===": "!==", "!==": "===", "<": ">=", ">=": "<", ">": "<=", "<=": ">"}
SUFFIXES = (".py", ".js", ".mjs", ".cjs", ".ts")
NOT_THE_PRODUCT = ("bench", "doc", "example", "setup.py", "config", "scripts/", ".d.ts", "test")


def mutations_in(path, content):
    """Each as its kind, the bytes that it replaces, and what it puts there."""
    for node in Source(path, content).nodes:
        place = (path, node.start_byte, node.end_byte)
        if node.type in ("comparison_operator", "binary_expression"):
            for sign in (child for child in node.children if child.type in FLIPPED):
                yield "comparison", path, sign.start_byte, sign.end_byte, FLIPPED[sign.type]
        elif node.type in ("integer", "number") and node.text.isdigit():
            yield "constant", *place, str(int(node.text) + 1)
        elif node.type == "expression_statement" and node.children[0].type != "string":
            is_one_inner_line = node.start_point.row == node.end_point.row and node.start_point.column
            if is_one_inner_line:
                yield "dropped line", *place, "pass" if path.endswith(".py") else ";"


def draw(checkout, count, seed):
    paths = [path for path in git(checkout, "ls-files").decode().splitlines() if path.endswith(SUFFIXES)]
    paths = [path for path in paths if role_of(path) == "source" and not is_left_out(path)]
    paths = [path for path in paths if not any(word in path for word in NOT_THE_PRODUCT)]
    found = [each for path in paths for each in mutations_in(path, (checkout / path).read_bytes())]
    random.Random(seed).shuffle(found)
    # The kinds take turns.
    seen = Counter()
    return sorted(found, key=lambda each: seen.update([each[0]]) or seen[each[0]])[:count]


@contextmanager
def holding(checkout, path, content):
    original = (checkout / path).read_bytes()
    try:
        (checkout / path).write_bytes(content)
        yield
    finally:
        (checkout / path).write_bytes(original)


def diff_of(checkout, path, content):
    with holding(checkout, path, content):
        return git(checkout, "diff")


def own_command(checkout, command, limit):
    """Whether it passes, and its seconds."""
    path = os.pathsep.join([f"{checkout}/.venv/bin", f"{checkout}/node_modules/.bin", os.environ["PATH"]])
    variables = os.environ | {"PATH": path, "PYTHONDONTWRITEBYTECODE": "1", "CI": "1"}
    quiet = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL)
    began = time.monotonic()
    with subprocess.Popen(command, shell=True, cwd=checkout, env=variables, start_new_session=True, **quiet) as process:
        try:
            process.wait(limit)
        except subprocess.TimeoutExpired:
            os.killpg(process.pid, signal.SIGKILL)
    return process.returncode == 0, time.monotonic() - began


def check(checkout, command, patch, limit):
    """The report, and its seconds."""
    with tempfile.NamedTemporaryFile(suffix=".patch") as file:
        Path(file.name).write_bytes(patch)
        words = [
            sys.executable,
            "-m",
            "patchtrail",
            "check",
            file.name,
            "--repo",
            checkout,
            "--test",
            command,
            "--json",
        ]
        began = time.monotonic()
        done = subprocess.run(words, capture_output=True, env=os.environ | {"PATCHTRAIL_TEST_TIMEOUT_S": str(limit)})
    return json.loads(done.stdout), time.monotonic() - began


def outcome_of(passes, report):
    if "error" in report or (report["failure"] or {}).get("class") == "environment":
        return "WRONG: no verdict"
    if not report["failure"]:
        return "both pass" if passes else "WRONG: passed"
    if not passes:
        return "both refuse"
    is_rule = report["failure"]["service"] != "tester" or "--allow" in report["failure"]["reason"]
    return "a rule refuses" if is_rule else "WRONG: refused"


def judge(checkout, command, options):
    if git(checkout, "status", "--porcelain", "--untracked-files=no"):
        sys.exit(f"{checkout} has uncommitted changes.")
    passes, suite_s = own_command(checkout, command, None)
    if not passes:
        sys.exit(f"`{command}` fails in {checkout} before any mutation.")
    limit, outcomes, seconds = 20 + 4 * suite_s, Counter(), {"both pass": [], "both refuse": []}
    for kind, path, start, end, text in draw(checkout, options.count, options.seed)[options.skip :]:
        content = (checkout / path).read_bytes()
        with holding(checkout, path, content[:start] + text.encode() + content[end:]):
            patch = git(checkout, "diff")
            passes, _ = own_command(checkout, command, limit)
        report, took = check(checkout, command, patch, limit)
        outcomes[outcome := outcome_of(passes, report)] += 1
        seconds.get(outcome, []).append(took)
        line, reason = (
            content.count(b"\n", 0, start) + 1,
            report.get("error") or (report["failure"] or {}).get("reason"),
        )
        print(f"  {path}:{line} {kind}: {outcome}, {took:.1f} s. {reason or ''}"[:300], file=sys.stderr, flush=True)
    ratios = [f"{name} {statistics.median(each) / suite_s:.2f}" for name, each in seconds.items() if each]
    print(f"{checkout.name}: {dict(outcomes)}; median check over its {suite_s:.1f} s: {', '.join(ratios)}", flush=True)
    return outcomes


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("projects", nargs="+", metavar="CHECKOUT=COMMAND")
    parser.add_argument("--count", type=int, default=20)
    parser.add_argument("--skip", type=int, default=0, help="leave out the first mutations, to go on with a survey")
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    pairs = [project.split("=", 1) for project in options.projects]
    total = sum((judge(Path(checkout).resolve(), command, options) for checkout, command in pairs), Counter())
    print(dict(total))
    sys.exit(any(outcome.startswith("WRONG") for outcome in total))


if __name__ == "__main__":
    main()
