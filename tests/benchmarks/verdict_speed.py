"""How long `check` takes to pass and to refuse a patch, against the project's own command, on a suite that computes.

    python -m tests.benchmarks.verdict_speed [--seconds 24] [--files 24]

For a real project, `tests.benchmarks.mutations` prints the same two ratios.
"""

import argparse
import statistics
import tempfile
import time
from pathlib import Path

from tests.benchmarks.mutations import own_command
from tests.support.cli import Cli
from tests.support.repos import git, make_repo

COMMAND = "python3 -m unittest"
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


def timed_check(cli, repo, number, new):
    source = repo / f"shop/item_{number}.py"
    source.write_text(source.read_text().replace("count * 3", new))
    (repo.parent / "change.patch").write_bytes(git(repo, "diff"))
    git(repo, "checkout", "-q", ".")
    began = time.monotonic()
    done = cli("check", repo.parent / "change.patch", "--repo", repo, "--test", COMMAND, "--json")
    assert done.status == (new != "3 * count"), done.stderr
    return time.monotonic() - began


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--seconds", type=float, default=24, help="the processor time of the whole suite")
    parser.add_argument("--files", type=int, default=24)
    options = parser.parse_args()
    methods = "".join(f"\n    def test_{count}(self):\n        self.check({count})\n" for count in range(TESTS_A_FILE))
    files = {"shop/__init__.py": "", "tests/__init__.py": "", ".gitignore": "__pycache__\n"}
    for n in range(options.files):
        files[f"shop/item_{n}.py"] = SOURCE.format(n=n)
        files[f"tests/test_item_{n}.py"] = (
            TEST.format(n=n, seconds=options.seconds / options.files / TESTS_A_FILE) + methods
        )
    with tempfile.TemporaryDirectory() as folder:
        repo, cli = make_repo(Path(folder) / "shop", files), Cli(Path(folder) / "home")
        _, own = own_command(repo, COMMAND, None)
        cli("up")
        try:
            first, second = (timed_check(cli, repo, number, "3 * count") for number in (0, 1))
            refusal = statistics.median(timed_check(cli, repo, n % options.files, "count * 4") for n in range(2, 7))
        finally:
            cli("down")
    print(f"the project's command: {own:.1f} s")
    for name, seconds in (("first pass", first), ("later pass", second), ("median of 5 refusals", refusal)):
        print(f"{name}: {seconds:.1f} s, {seconds / own:.2f} of it")


if __name__ == "__main__":
    main()
