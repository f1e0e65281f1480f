"""How long `check` takes to pass and to refuse a patch, against the project's own commands one after another.

    python -m tests.benchmarks.verdict_speed [--seconds 24] [--files 24]
    python -m tests.benchmarks.verdict_speed --checkout DIR --test COMMAND [--checks COMMAND]

The first is a suite that is made for the purpose. The second is a real project with its dependencies installed. Its
patches are the seeded mutations of `tests.benchmarks.mutations`; a comment above a mutated line is a sound one.
"""

import argparse
import os
import re
import statistics
import sys
import tempfile
import time
from pathlib import Path

from tests.benchmarks.mutations import diff_of, draw, own_command
from tests.support.cli import Cli
from tests.support.repos import make_repo

SOURCE = "def price_{n}(count):\n    return count * 3\n"
TEST = """import time, unittest
from shop.item_{n} import price_{n}


class Prices(unittest.TestCase):
    def check(self, count):
        until = time.process_time() + {seconds}
        while time.process_time() < until:
            price = price_{n}(count)
        self.assertEqual(price, count * 3)
"""
TESTS_A_FILE = 10


def made_up_project(folder, options):
    methods = "".join(f"\n    def test_{count}(self):\n        self.check({count})\n" for count in range(TESTS_A_FILE))
    files = {"shop/__init__.py": "", "tests/__init__.py": "", ".gitignore": "__pycache__\n"}
    for n in range(options.files):
        files[f"shop/item_{n}.py"] = SOURCE.format(n=n)
        files[f"tests/test_item_{n}.py"] = (
            TEST.format(n=n, seconds=options.seconds / options.files / TESTS_A_FILE) + methods
        )
    return make_repo(folder, files)


def commented(checkout, path, start):
    content = (checkout / path).read_bytes()
    line = content.rfind(b"\n", 0, start) + 1
    comment = (b"#" if path.endswith(".py") else b"//") + b" A comment.\n"
    return diff_of(checkout, path, content[:line] + re.match(rb"[ \t]*", content[line:])[0] + comment + content[line:])


def timed_check(cli, checkout, command, patch):
    """Whether it passes, and its seconds."""
    (file := cli.home.with_name("change.patch")).write_bytes(patch)
    began = time.monotonic()
    report = cli("check", file, "--repo", checkout, "--test", command, "--json").json
    seconds, failure = time.monotonic() - began, report.get("failure") or {}
    print(f"  {seconds:.1f} s: {failure.get('reason', 'passes')[:120]}", file=sys.stderr, flush=True)
    assert "error" not in report and failure.get("class") != "environment", report
    return not failure, seconds


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--seconds", type=float, default=24, help="the processor time of the made-up suite")
    parser.add_argument("--files", type=int, default=24)
    parser.add_argument("--checkout", type=Path)
    parser.add_argument("--test", default="python3 -m unittest")
    parser.add_argument("--checks", default="true", help="the project's lint, format and type checks, as CI runs them")
    parser.add_argument("--mutations", type=int, default=5, help="how many are tried")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        checkout = options.checkout.resolve() if options.checkout else made_up_project(Path(folder) / "shop", options)
        (passes, tests_s), (_, checks_s) = (own_command(checkout, it, None) for it in (options.test, options.checks))
        assert passes, f"`{options.test}` fails in {checkout}."
        print(f"{checkout.name}: its tests take {tests_s:.1f} s, and its checks {checks_s:.1f} s")
        print(f"  together they compute for {os.times().children_user + os.times().children_system:.1f} s", flush=True)
        mutations, cli = draw(checkout, options.mutations, seed=1), Cli(Path(folder) / "home")
        # Both sides must run the same build of the interpreter, because builds differ in speed.
        cli.env["PATH"] = os.environ["PATH"]
        cli("up")
        try:
            sound = [commented(checkout, path, start) for _, path, start, _, _ in mutations[:2]]
            first, later = (timed_check(cli, checkout, options.test, patch) for patch in sound)
            assert first[0] and later[0], "A comment was refused."
            tried = [
                timed_check(
                    cli, checkout, options.test, diff_of(checkout, path, content[:a] + new.encode() + content[b:])
                )
                for _, path, a, b, new in mutations
                for content in [(checkout / path).read_bytes()]
            ]
        finally:
            cli("down")
    passes = [seconds for has_passed, seconds in (later, *tried) if has_passed]
    refusals = [seconds for has_passed, seconds in tried if not has_passed]
    for name, each in (("the first pass", first[1:]), ("later passes", passes), ("refusals", refusals)):
        if each:
            seconds = statistics.median(each)
            print(f"  {name}: {seconds:.1f} s, {seconds / (tests_s + checks_s):.2f} of both (median of {len(each)})")


if __name__ == "__main__":
    main()
