"""Times whole commands with a model that answers at once, beside other agents. Linux only.

    python -m tests.benchmarks.overhead --django CHECKOUT --mini VENV --aider VENV --openhands VENV

Every tool makes the same edits and is given the same test command. The time during which a test process exists is
measured from outside, in the same way for all, and taken out. A commit lands between one run and the next.
"""

import argparse
import ctypes
import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from patchtrail.demo.scripted import ScriptedModel
from patchtrail.home import programs_folder
from tests.benchmarks import overhead_cases
from tests.benchmarks.overhead_peers import OFFLINE, PEERS, answering
from tests.support.repos import git

PR_SET_CHILD_SUBREAPER = 36
TEST_PROCESS = re.compile(rb"[^\0]*python[\d.]*\0(-m\0unittest|tests/runtests\.py)\0")
#: The most that ours may take, as a share of the best other tool's later runs.
TARGETS = {("tiny", "later"): 1 / 3, ("tiny", "stopped"): 0.4, ("django", "first"): 1, ("django", "later"): 1 / 3}


class Timing(NamedTuple):
    overhead: float
    tests: float


def is_our_test(pid):
    with suppress(OSError):
        if TEST_PROCESS.match(Path(f"/proc/{pid}/cmdline").read_bytes()):
            while pid not in (0, os.getpid()):
                pid = int(Path(f"/proc/{pid}/stat").read_bytes().rpartition(b")")[2].split()[1])
            return pid != 0
    return False


def timed(words, case, variables):
    def processes():
        return {int(name) for name in os.listdir("/proc") if name.isdigit()}

    earlier, tests = processes(), 0.0
    with tempfile.TemporaryFile() as log:
        began = last = time.perf_counter()
        process = subprocess.Popen(
            words, cwd=case.repo, env=variables, stdin=subprocess.DEVNULL, stdout=log, stderr=log
        )
        while process.poll() is None:
            time.sleep(0.01)
            testing, now = any(map(is_our_test, processes() - earlier)), time.perf_counter()
            tests, last = tests + testing * (now - last), now
        log.seek(0)
        assert process.returncode == 0 and tests, f"{words[0]} failed, or ran no test:\n{log.read().decode()[-3000:]}"
    return Timing(last - began - tests, tests)


def variables_for(case, home, model_url):
    path = f"{case.repo}/.venv/bin:{Path(sys.executable).resolve().parent}:/usr/bin:/usr/sbin:/bin"
    model = {"OPENAI_BASE_URL": model_url, "OPENAI_API_BASE": model_url, "OPENAI_API_KEY": "none"}
    return {"PATH": path, "HOME": str(home), "LANG": "C.UTF-8", **model}


def check_edits(case, read):
    for path, _, new in case.edits:
        assert new.encode() in read(path), f"{path} lacks the edit"


def move_on(case):
    """Takes the edits back and commits something else, so that no tool meets the same tree twice."""
    git(case.repo, "checkout", "-q", ".")
    (case.repo / "notes.py").write_text(f"WRITTEN = {time.time_ns()}\n")
    git(case.repo, "add", "notes.py")
    git(case.repo, "commit", "-qm", "Move on")


def run_peer(name, venv, case, home):
    words, own, replies = PEERS[name](venv, case, home)
    with answering(replies) as url:
        timing = timed(words, case, variables_for(case, home, url) | OFFLINE | own)
    check_edits(case, lambda path: (case.repo / path).read_bytes())
    move_on(case)
    return timing


def run_ours(venv, case, home, repeats):
    (home / "issue.md").write_text(case.issue)
    program = venv / "bin/patchtrail"
    with ScriptedModel(case.script) as model:
        variables = variables_for(case, home, model.url) | {"PATCHTRAIL_MODEL": "instant"}
        variables |= {"PATCHTRAIL_HOME": str(home / "stack"), "XDG_CACHE_HOME": str(programs_folder().parents[1])}

        def fix(stopped=False):
            if stopped:
                down()
            timing = timed([program, "fix", home / "issue.md", "--test", case.test], case, variables)
            check_edits(case, lambda path: git(case.repo, "show", f"patchtrail/{model.requests[-1].run}:{path}"))
            move_on(case)
            return timing

        def down():
            subprocess.run([program, "down"], env=variables, check=True, capture_output=True)

        try:
            timings = {"first": [fix()], "later": [fix() for _ in range(repeats)]}
            return timings | {"stopped": [fix(stopped=True) for _ in range(repeats)]}
        finally:
            down()


def show(case, tool, kind, timings):
    overheads = [timing.overhead for timing in timings]
    median, tests = statistics.median(overheads), statistics.median(timing.tests for timing in timings)
    print(f"{case.name:8}{tool:12}{kind:9}{median:8.2f}{max(overheads):8.2f}{tests:8.2f}", flush=True)
    return median


def compare(case, ours, peers, folder, repeats):
    def home(tool):
        (made := folder / f"{case.name}-{tool}").mkdir(exist_ok=True)
        return made

    later = []
    own = {
        kind: show(case, "patchtrail", kind, runs) for kind, runs in run_ours(ours, case, home("us"), repeats).items()
    }
    for name, venv in peers.items():
        first, *rest = [run_peer(name, venv, case, home(name)) for _ in range(1 + repeats)]
        show(case, name, "first", [first])
        later.append(show(case, name, "later", rest))
    for kind, seconds in own.items():
        if later and (target := TARGETS.get((case.name, kind))):
            share = seconds / min(later)
            verdict = "met" if share <= target else "MISSED"
            print(f"  {kind}: {share:.2f} of the best; the target of {target:.2f} is {verdict}")


def megabytes(folder):
    return int(subprocess.run(["du", "-sm", folder], capture_output=True, check=True).stdout.split()[0])


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    for name in PEERS:
        parser.add_argument(f"--{name}", metavar="VENV", type=Path)
    parser.add_argument("--patchtrail", metavar="VENV", type=Path, default=Path(sys.prefix))
    parser.add_argument("--django", metavar="CHECKOUT", type=Path, help="with a .venv that can run its tests")
    parser.add_argument("--repeats", type=int, default=3)
    given = parser.parse_args()
    peers = {name: venv.absolute() for name in PEERS if (venv := getattr(given, name))}
    # A daemon that a tool starts then stays our descendant, which tells its tests from anyone else's.
    ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    print(f"{'seconds':29}{'median':>8}{'worst':>8}{'tests':>8}")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        cases = [overhead_cases.tiny(folder / "tiny")]
        cases += [overhead_cases.django(folder / "django", given.django)] if given.django else []
        for case in cases:
            compare(case, given.patchtrail.absolute(), peers, folder, given.repeats)
    sizes = [f"{tool} {megabytes(venv)}" for tool, venv in {"patchtrail": given.patchtrail, **peers}.items()]
    print(f"Environments in MiB, without our servers: {', '.join(sizes)}")


if __name__ == "__main__":
    main()
