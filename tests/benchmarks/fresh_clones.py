"""Whether `check` works on real projects from a fresh clone, with no flag, file or model.

Each checkout is cloned, so nothing that is installed in it is used. Two checks run: of its last commit that changes
code, which should pass, and of a break on top of that, which should be refused with no new setup.
"""

import argparse
import json
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from patchtrail_code.languages.file_roles import is_left_out, role_of

_COMPARISON = re.compile(r" ==(=?) ")
_NOT_THE_PRODUCT = re.compile(
    r"(^|/)(docs?|examples?|scripts?|bench\w*|website|tools|config)/|^\.|^setup\.py|\.config\."
)


def git(repo, *words):
    return subprocess.run(["git", "-C", repo, *words], check=True, capture_output=True).stdout


def sources(names):
    paths = names.decode().splitlines()
    return [path for path in paths if (role_of(path) == "source" or path.endswith(".c")) and not is_left_out(path)]


def last_change(repo):
    for commit in git(repo, "rev-list", "--first-parent", "HEAD").decode().split():
        if sources(git(repo, "diff", "--name-only", f"{commit}^", commit)):
            return commit
    raise SystemExit(f"{repo} has no commit that changes code.")


def breakable(repo):
    """The source files, from the one that has most comparisons."""
    paths = [path for path in sources(git(repo, "ls-files")) if not _NOT_THE_PRODUCT.search(path)]
    return sorted(paths, key=lambda path: -len(_COMPARISON.findall((repo / path).read_text(errors="replace"))))


def inverted(repo, path):
    """A patch that inverts the comparisons of one file."""
    (repo / path).write_bytes(_COMPARISON.sub(r" !=\1 ", (repo / path).read_bytes().decode()).encode())
    patch = git(repo, "diff", "--", path)
    git(repo, "checkout", "--", path)
    return patch


def check(repo, patch, allowed=()):
    began = time.monotonic()
    command = [sys.executable, "-m", "patchtrail", "check", "-", "--repo", repo, "--json"]
    command += [f"--allow={rule}" for rule in allowed]
    done = subprocess.run(command, input=patch, capture_output=True, check=False)
    report = json.loads(done.stdout)
    tests = report.get("tests") or {}
    return {
        "exit": done.returncode,
        "run": report.get("run_id"),
        "seconds": round(time.monotonic() - began),
        "prepare": re.findall(r"(?m)^ *prepare +([\d.]+) s", done.stderr.decode()),
        "commands": re.findall(r"(?m)^ *((?:Setup|Build): .*)", done.stderr.decode()),
        "tests": {name: ids for name, ids in tests.items() if ids and isinstance(ids, list)},
        "class": (report.get("failure") or {}).get("class"),
        "failure": report.get("failure") or report.get("error"),
    }


def check_allowing(repo, patch):
    """A real commit may edit a workflow, for example, which a rule refuses until it is named."""
    allowed, first = [], None
    while True:
        result = check(repo, patch, allowed)
        first = first or result
        named = re.findall(r"--allow[ =]([\w,-]+)", str(result["failure"]))
        if not (more := {rule for rules in named for rule in rules.split(",")} - set(allowed)):
            return result | {"allowed": allowed, "commands": first["commands"], "first_seconds": first["seconds"]}
        allowed += sorted(more)


def counted(result):
    return result | {"tests": {name: len(ids) for name, ids in result["tests"].items()}}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checkouts", nargs="+", type=Path)
    parser.add_argument("--break-in", metavar="FILE", help="the file to break, if the suite misses the default one")
    parser.add_argument("--ids", action="store_true", help="list the tests, to compare them with a run by hand")
    options = parser.parse_args()
    shown = (lambda result: result) if options.ids else counted
    for checkout in options.checkouts:
        with tempfile.TemporaryDirectory() as folder:
            git(folder, "clone", "--quiet", checkout.resolve(), "clone")
            commit = last_change(repo := Path(folder, "clone"))
            git(repo, "checkout", "--quiet", "-B", "base", f"{commit}^")
            row = {"project": str(checkout), "commit": commit[:8]}
            row["real"] = shown(check_allowing(repo, git(repo, "diff", "--binary", "HEAD", commit)))
            if row["real"]["class"] != "environment":
                git(repo, "merge", "--quiet", "--ff-only", commit)
                row["break"] = shown(check(repo, inverted(repo, options.break_in or breakable(repo)[0])))
            print(json.dumps(row), flush=True)


if __name__ == "__main__":
    main()
