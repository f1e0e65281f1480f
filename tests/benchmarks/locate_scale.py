"""Times `patchtrail locate` on generated monorepos, to show how time and memory grow with the number of files.

python tests/benchmarks/locate_scale.py 16500 165000

Each package has 40 short modules that call one another, 9 test files and a README. Names repeat across packages.
"""

import random
import sys
import tempfile
import time
from pathlib import Path

from locate_speed import locate, show

NOUNS = "account basket coupon device export folder gateway holiday invoice journal kernel ledger".split()  # noqa: SIM905
VERBS = ("load", "save", "merge", "check", "render", "parse", "send", "close")
MODULE = """from {package}.m{other} import Thing{other}


class Thing{number}(Thing{other}):
    def {verb}_{noun}(self, {rare}):
        return Thing{other}().{verb}_{noun}({rare})
"""
TEST = """from {package}.m{number} import Thing{number}


def test_{verb}_{noun}():
    assert Thing{number}().{verb}_{noun}("{rare}")
"""


def generate(repo, files):
    dice = random.Random(1)
    for package in (f"{dice.choice(NOUNS)}_{number}" for number in range(files // 50)):
        (folder := repo / package).joinpath("tests").mkdir(parents=True)
        (folder / "README.md").write_text(f"# {package}\n")
        for template, name, count in ((MODULE, "m{}.py", 40), (TEST, "tests/test_m{}.py", 9)):
            for number in range(count):
                names = {"verb": dice.choice(VERBS), "noun": dice.choice(NOUNS), "rare": f"v{dice.randrange(files)}"}
                text = template.format(package=package, number=number, other=number // 2, **names)
                (folder / name.format(number)).write_text(text)
    return folder / "m0.py"


def main(sizes):
    for files in sizes:
        with tempfile.TemporaryDirectory() as scratch:
            repo, home, issue = (Path(scratch, name) for name in ("repo", "home", "issue.md"))
            edited = generate(repo, files)
            issue.write_text("`Thing7.merge_invoice` returns the wrong ledger\n\nIt happens when I save a basket.")
            time.sleep(2)  # Younger files are read again by the next command.
            show(f"{files}, cold", locate(issue, repo, home))
            show(f"{files}, warm", locate(issue, repo, home))
            edited.write_text("edited = True\n")
            show(f"{files}, one edit", locate(issue, repo, home))
            print(f"cache: {sum(file.stat().st_size for file in home.rglob('*')) / 1e6:.0f} MB")


if __name__ == "__main__":
    main(map(int, sys.argv[1:]))
