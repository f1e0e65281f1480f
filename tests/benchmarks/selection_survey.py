"""Which functions does each test of a Python suite enter, and how much processor time does it take?

    python tests/benchmarks/selection_survey.py CHECKOUT PACKAGE 'TEST COMMAND' WORK_FOLDER [--longest SECONDS]

Every function of PACKAGE gets a probe, in a copy under WORK_FOLDER. The tests run there without a sandbox, so use a
checkout that you trust. A test that is stopped by `--longest` counts with what it did until then. A survey that is
interrupted goes on next time. `selection.py` reads the result.
"""

import argparse
import ast
import json
import os
import resource
import shutil
import subprocess
from collections import defaultdict
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from patchtrail_code import CodeIndex, is_test_path
from patchtrail_contracts.sandbox import SCRATCH, WORKSPACE
from patchtrail_testing.runners import recognise
from patchtrail_testing.runners.hooks import Request

FILES_AT_ONCE = 10
# The marks are in a shared file, so that a test's child processes leave theirs too.
PROBE = """import builtins, mmap, os
builtins.__entered__ = mmap.mmap(os.open({marks!r}, os.O_RDWR), 0)
"""
# This goes before the reporter, and adds to each line that it writes.
WATCHER = """
def watch(longest, marks):
    import json, mmap, os, re, signal, traceback
    marks, write, times, find = mmap.mmap(os.open(marks, os.O_RDWR), 0), os.write, os.times, re.compile(b"\\1").finditer
    loads, dumps = json.loads, json.dumps

    def stop(number, frame):
        if {each.f_code.co_name for each, _ in traceback.walk_stack(frame)} & {"pytest_pyfunc_call", "_callTestMethod"}:
            raise SystemExit("stopped by the survey")

    def watched(file, data):
        if not (isinstance(data, bytes) and data.startswith(b"{") and b'"id": ' in data):
            return write(file, data)
        line = dict(loads(data), entered=[mark.start() for mark in find(marks[:])], clock=sum(times()[:4]))
        marks[:] = bytes(len(marks))
        if longest:
            signal.signal(signal.SIGVTALRM, stop)
            signal.setitimer(signal.ITIMER_VIRTUAL, 0 if line.get("status") else longest, 1)
        return write(file, dumps(line).encode() + b"\\n")

    os.write = watched
"""


class Function(NamedTuple):
    path: str
    name: str
    #: Where its first statement begins.
    line: int
    indentation: int


def functions_of(checkout, package):
    functions = []
    for file in sorted((checkout / package).rglob("*.py")):
        path = str(file.relative_to(checkout))
        for node in () if is_test_path(path) else ast.walk(ast.parse(file.read_bytes())):
            if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
                body = node.body[bool(ast.get_docstring(node)) :]
                if body and body[0].lineno > node.lineno and not getattr(body[0], "decorator_list", None):
                    functions.append(Function(path, node.name, body[0].lineno, body[0].col_offset))
    return functions


class Copy:
    def __init__(self, checkout, folder, runner):
        self.checkout, self.root, self.scratch, self.runner = checkout, folder / "copy", folder / "scratch", runner
        shutil.rmtree(self.root, ignore_errors=True)
        shutil.copytree(checkout, self.root, symlinks=True, ignore=shutil.ignore_patterns(".git", ".venv"))
        self.edited = set()

    def insert(self, statements):
        """Leave the copy with just these statements, each at the start of its function."""
        by_path = defaultdict(list)
        for function in sorted(statements, key=lambda each: -each.line):
            by_path[function.path].append(function)
        for path in self.edited | by_path.keys():
            lines = (self.checkout / path).read_bytes().split(b"\n")
            for function in by_path.get(path, ()):
                lines.insert(function.line - 1, (" " * function.indentation + statements[function]).encode())
            (self.root / path).write_bytes(b"\n".join(lines))
        self.edited = set(by_path)

    def run(self, targets, prelude=""):
        """The reporter's lines, and the processor time taken."""
        shutil.rmtree(self.scratch, ignore_errors=True)
        script, files = self.runner.launch(targets, Request())
        for name, content in files.items():
            (self.scratch / name).parent.mkdir(parents=True, exist_ok=True)
            start = prelude.encode() if name.endswith(".py") else b""
            (self.scratch / name).write_bytes(start + content.replace(WORKSPACE.encode(), bytes(self.root)))
        variables = {"PATH": f"{self.checkout}/.venv/bin:{os.defpath}", "HOME": str(self.scratch), "LANG": "C.UTF-8"}
        began = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
        command = ["sh", "-c", script.replace(f"{SCRATCH}/", f"{self.scratch}/")]
        subprocess.run(command, cwd=self.root, env=variables, stdin=subprocess.DEVNULL, capture_output=True)
        report = self.scratch / "reports/report"
        lines = report.read_bytes().splitlines() if report.exists() else []
        return list(map(json.loads, lines)), sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - began


def tests_of(lines):
    """Each test's result, time and functions. What comes before the first test is the runner's start-up."""
    tests = defaultdict(lambda: {"status": None, "seconds": 0, "entered": []})
    for before, line in pairwise(lines):
        test = tests[line["id"]]
        test["seconds"] += line["clock"] - before["clock"]
        test["entered"] += line["entered"]
        if line.get("status") and test["status"] in (None, "passed"):
            test["status"] = "stopped" if "stopped by the survey" in line["message"] else line["status"]
    return tests


def arguments(description):
    parser = argparse.ArgumentParser(description=description.partition("\n")[0])
    for name in ("checkout", "package", "command", "work"):
        parser.add_argument(name, type=str if name in ("package", "command") else lambda text: Path(text).resolve())
    return parser


def surveyed(work):
    saved = work / "survey.jsonl"
    return list(map(json.loads, saved.read_bytes().splitlines())) if saved.exists() else []


def main():
    parser = arguments(__doc__)
    parser.add_argument("--longest", type=float, default=0)
    options = parser.parse_args()
    work, runner = options.work, recognise(options.command)
    copy, functions = Copy(options.checkout, work / "survey", runner), functions_of(options.checkout, options.package)
    marks = work / "marks"
    marks.write_bytes(bytes(len(functions)))
    copy.insert({function: f"__entered__[{number}] = 1" for number, function in enumerate(functions)})
    first = copy.root / options.package / "__init__.py"
    first.write_bytes(PROBE.format(marks=str(marks)).encode() + first.read_bytes())

    done = {file for batch in surveyed(work) for file in batch["files"]}
    files = CodeIndex.open(options.checkout, work / "cache").test_files
    waiting = sorted(file for file in files if runner.accepts(file) and file not in done)
    while batch := waiting[:FILES_AT_ONCE]:
        del waiting[:FILES_AT_ONCE]
        lines, seconds = copy.run(batch, f"{WATCHER}\nwatch({options.longest}, {str(marks)!r})\n")
        start = lines[0]["entered"] if lines else []
        with (work / "survey.jsonl").open("a") as saved:
            print(
                json.dumps({"files": batch, "seconds": seconds, "start": start, "tests": tests_of(lines)}), file=saved
            )
        print(f"{batch[0]}: {len(lines)} lines, {seconds:.0f} s; {len(waiting)} files to go", flush=True)


if __name__ == "__main__":
    main()
