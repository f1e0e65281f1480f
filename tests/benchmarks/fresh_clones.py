"""Whether `check` works on real projects from a fresh clone, with no flag, file or model.

Each checkout is cloned, so nothing that is installed in it is used. Two checks run on the parent of its last commit
that changes code: that commit, which should pass, and a break, which should be refused with no new setup.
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


def breaks(repo):
    """Patches that each invert the comparisons of one source file, from the file that has most."""
    files = [repo / path for path in sources(git(repo, "ls-files")) if not _NOT_THE_PRODUCT.search(path)]
    for file in sorted(files, key=lambda each: -len(_COMPARISON.findall(each.read_text(errors="replace")))):
        file.write_text(_COMPARISON.sub(r" !=\1 ", file.read_text()))
        patch = git(repo, "diff")
        git(repo, "checkout", ".")
        yield patch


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
    allowed = []
    while True:
        result = check(repo, patch, allowed)
        named = re.findall(r"--allow[ =]([\w,-]+)", str(result["failure"]))
        if not (more := {rule for rules in named for rule in rules.split(",")} - set(allowed)):
            return result | {"allowed": allowed}
        allowed += sorted(more)


def counted(result):
    return result | {"tests": {name: len(ids) for name, ids in result["tests"].items()}}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checkouts", nargs="+", type=Path)
    for checkout in parser.parse_args().checkouts:
        with tempfile.TemporaryDirectory() as folder:
            git(folder, "clone", "--quiet", checkout.resolve(), "clone")
            commit = last_change(repo := Path(folder, "clone"))
            git(repo, "checkout", "--quiet", "-B", "base", f"{commit}^")
            row = {"project": str(checkout), "commit": commit[:8]}
            row["real"] = counted(check_allowing(repo, git(repo, "diff", "--binary", "HEAD", commit)))
            if row["real"]["class"] != "environment":
                row["break"] = counted(check(repo, next(breaks(repo))))
            print(json.dumps(row), flush=True)


if __name__ == "__main__":
    main()
