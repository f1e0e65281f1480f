"""How much of what a Python suite can catch does test selection catch, and how much sooner?

    python tests/benchmarks/selection.py CHECKOUT PACKAGE 'TEST COMMAND' WORK_FOLDER [--functions 40] [--seed 1]

Functions of PACKAGE are drawn by seed and given a probe. One survey of the suite shows which tests call each, and how
long each file takes. Each covered function is then made to raise, one at a time. It is caught if a covering test in
the selection goes red, and missed if only one outside the selection does. The tests run on a copy in WORK_FOLDER,
without a sandbox, so use a checkout that you trust. A survey that `--survey-minutes` cuts short goes on next time.
"""

import argparse
import ast
import json
import os
import random
import resource
import shutil
import statistics
import subprocess
import time
from collections import defaultdict
from pathlib import Path

from patchtrail_contracts.sandbox import SCRATCH, WORKSPACE, Environment
from patchtrail_contracts.testing import TestSetup
from patchtrail_services.shared.code import CodeIndex, is_test_path
from patchtrail_services.shared.testing.ids import file_of, without_parameters
from patchtrail_services.shared.testing.runners import recognise
from patchtrail_services.tester.selecting import choose

FILES_AT_ONCE = 40
TESTS_TRIED = 8
PROBE = """import os
report = os.open({report!r}, os.O_WRONLY | os.O_CREAT | os.O_APPEND)
seen, size = set(), [0]

def hit(number, fstat=os.fstat, write=os.write):
    if size[0] != fstat(report).st_size:  # The reporter has moved on.
        seen.clear()
    if number not in seen:
        seen.add(number)
        write(report, b'{{"probe": %d}}\\n' % number)
        size[0] = fstat(report).st_size
"""


def draw(checkout, package, seed, count):
    """Functions as (path, name, line of the first statement, its indentation)."""
    functions = []
    for file in sorted((checkout / package).rglob("*.py")):
        path = str(file.relative_to(checkout))
        for node in () if is_test_path(path) else ast.walk(ast.parse(file.read_bytes())):
            if isinstance(node, ast.FunctionDef):
                body = node.body[bool(ast.get_docstring(node)) :]
                if body and body[0].lineno > node.lineno and not getattr(body[0], "decorator_list", None):
                    functions.append((path, node.name, body[0].lineno, body[0].col_offset))
    return random.Random(seed).sample(functions, count)


class Copy:
    def __init__(self, checkout, work, runner):
        self.checkout, self.root, self.scratch, self.runner = checkout, work / "copy", work / "scratch", runner
        self.report = self.scratch / "reports/report"
        if not self.root.exists():
            shutil.copytree(checkout, self.root, symlinks=True, ignore=shutil.ignore_patterns(".git", ".venv"))
        (self.root / "selection_probe.py").write_text(PROBE.format(report=str(self.report)))
        self.edited = set()

    def insert(self, statements):
        """Leave the copy with just these statements, each at the start of its function."""
        self.edited |= {path for path, *_ in statements}
        for path in self.edited:
            lines = (self.checkout / path).read_bytes().split(b"\n")
            for function in sorted((each for each in statements if each[0] == path), key=lambda each: -each[2]):
                lines.insert(function[2] - 1, (" " * function[3] + statements[function]).encode())
            if (self.root / path).read_bytes() != (content := b"\n".join(lines)):
                (self.root / path).write_bytes(content)

    def run(self, targets):
        """The reporter's lines, and the processor time taken."""
        shutil.rmtree(self.scratch, ignore_errors=True)
        script, files = self.runner.launch(targets)
        for name, content in files.items():
            (self.scratch / name).parent.mkdir(parents=True, exist_ok=True)
            (self.scratch / name).write_bytes(content.replace(WORKSPACE.encode(), bytes(self.root)))
        variables = {"PATH": f"{self.checkout}/.venv/bin:{os.defpath}", "HOME": str(self.scratch), "LANG": "C.UTF-8"}
        began = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
        command = ["sh", "-c", script.replace(f"{SCRATCH}/", f"{self.scratch}/")]
        subprocess.run(command, cwd=self.root, env=variables, stdin=subprocess.DEVNULL, capture_output=True)
        lines = self.report.read_bytes().splitlines() if self.report.exists() else []
        return list(map(json.loads, lines)), sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - began


def survey(copy, state, files):
    """Each file's share of the processor time, and for each probe the passing tests that hit it."""
    lines, seconds = copy.run(files)
    wall, pending, hits, passing = defaultdict(float), [], defaultdict(set), set()
    for line in lines:
        if "probe" in line:
            pending.append(line["probe"])
            continue
        while pending:
            hits[pending.pop()].add(line["id"])
        if line.get("status") == "passed":
            passing.add(line["id"])
        wall[file_of(line["id"])] += line.get("seconds", 0)
    state["seconds"] |= {file: seconds * wall[file] / (sum(wall.values()) or 1) for file in files}
    for number, tests in hits.items():
        state["covering"].setdefault(str(number), []).extend(sorted(tests & passing))


def notices(copy, tests):
    """Whether any of a spread of these tests stops passing."""
    tried = tests[:: max(1, len(tests) // TESTS_TRIED)][:TESTS_TRIED]
    lines = copy.run(sorted(set(map(without_parameters, tried))))[0] if tried else []
    return bool(set(tried) - {line["id"] for line in lines if line.get("status") == "passed"})


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    for name, kind in (("checkout", Path), ("package", str), ("command", str), ("work", Path)):
        parser.add_argument(name, type=kind)
    parser.add_argument("--functions", type=int, default=40)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--survey-minutes", type=float, default=float("inf"))
    options = parser.parse_args()
    checkout, work, runner = options.checkout.resolve(), options.work.resolve(), recognise(options.command)
    saved = work / f"survey-{options.seed}-{options.functions}.json"
    state = json.loads(saved.read_text()) if saved.exists() else {"seconds": {}, "covering": {}}
    copy, index = Copy(checkout, work, runner), CodeIndex.open(checkout, work / "cache")
    setup = TestSetup(runner.command, runner.name, Environment())
    functions = draw(checkout, options.package, options.seed, 3 * options.functions)

    files = [file for file in index.test_files if runner.accepts(file)]
    random.Random(options.seed).shuffle(files)
    probes = {each: f"__import__('selection_probe').hit({number})" for number, each in enumerate(functions)}
    copy.insert(probes)
    deadline = time.monotonic() + 60 * options.survey_minutes
    while time.monotonic() < deadline and (waiting := [file for file in files if file not in state["seconds"]]):
        survey(copy, state, sorted(waiting[:FILES_AT_ONCE]))
        saved.write_text(json.dumps(state))
    seconds = state["seconds"]
    print(f"Surveyed {len(seconds)} of {len(files)} test files in {sum(seconds.values()):.0f} s of processor time.")

    results = []
    for number, function in enumerate(functions):
        path, name, line, _ = function
        if len(results) == options.functions or not (covering := state["covering"].get(str(number))):
            continue
        chosen, _ = choose(index, setup, {path: [(line, line)]}, (), seconds)
        copy.insert({function: "raise RuntimeError('broken on purpose')"})
        inside = [test for test in covering if file_of(test) in chosen]
        is_caught = notices(copy, inside)
        if not is_caught and not notices(copy, [test for test in covering if test not in inside]):
            continue
        is_known = is_caught or chosen.keys() <= seconds.keys()
        outcome = "caught" if is_caught else "missed" if is_known else "undecided"
        results.append((outcome, sum(seconds.get(file, 0) for file in chosen)))
        print(f"{outcome:9} {path}:{line} {name}: {len(chosen)} files, {results[-1][1]:.1f} s", flush=True)
    copy.insert({})
    outcomes = [outcome for outcome, _ in results]
    print(", ".join(f"{outcomes.count(each)} {each}" for each in ("caught", "missed", "undecided")))
    if len(seconds) == len(files) and results:
        times = [took for _, took in results]
        for label, typical in (("mean", statistics.mean(times)), ("median", statistics.median(times))):
            print(f"The {label} selection takes {typical:.1f} s, 1/{sum(seconds.values()) / typical:.0f} of the suite.")


if __name__ == "__main__":
    main()
