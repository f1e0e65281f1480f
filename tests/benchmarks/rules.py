"""Do the rules of review let real fixes through, and refuse them under the label of documentation? No test is run.

    python tests/benchmarks/rules.py ROWS CASE_TOOL

ROWS is a JSON Lines file with `id`, `patch` and `test_patch`. `CASE_TOOL tree ROWS ID` must print the folder of the
row's release. Exits 1 if a fix is blocked as a bug, passes as documentation, or does not parse with its tripwires.
"""

import argparse
import json
import shutil
import subprocess
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

from patchtrail_code import CodeIndex, syntax_error
from patchtrail_contracts.base import Blob
from patchtrail_contracts.test_results import TestReport
from patchtrail_contracts.workspace import FileChange, FileVersion
from patchtrail_services.reviewer.change import Change, EditedFile, Severity
from patchtrail_services.reviewer.inject_failures import with_injected_failures
from patchtrail_services.reviewer.rules import apply_rules
from patchtrail_services.reviewer.source import Source


def edited_files(base: Path, patch: bytes, scratch: Path) -> list[EditedFile]:
    def git(*words: str) -> str:
        return subprocess.check_output(["git", *words], cwd=scratch, input=patch).decode()

    git("init", "-q")
    paths = [line.split("\t")[2] for line in git("apply", "--numstat").splitlines()]
    for path in filter(lambda path: (base / path).exists(), paths):
        (scratch / path).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(base / path, scratch / path)
    git("apply", "--whitespace=nowarn")
    files = []
    for path in paths:
        sides = [(root / path).read_bytes() if (root / path).exists() else None for root in (base, scratch)]
        change = FileChange(path, *(None if side is None else FileVersion(Blob.of(side)) for side in sides))
        files.append(EditedFile(change, *(Source(path, side or b"") for side in sides)))
    return files


def holds(row: dict, base: Path, cache: Path) -> bool:
    with tempfile.TemporaryDirectory() as scratch:
        files = edited_files(base, (row["patch"] + row["test_patch"]).encode(), Path(scratch))
    tests = tuple(file.path for file in files if file.is_test)
    index = CodeIndex.open(base, cache)
    bug = Change(tuple(files), TestReport((), (), (), ()), base, index, tests, 0, 800, (), "bug")
    as_bug, as_docs = (
        sorted({rule.name for rule, found in apply_rules(change) if found.severity is not Severity.REMARK})
        for change in (bug, replace(bug, kind="docs"))
    )
    wired = {
        file.path: text for file in files if not file.is_test and (text := with_injected_failures(file.old, file.new))
    }
    broken = [path for path, text in wired.items() if syntax_error(path, text)]
    print(f"{row['id']:32} as a bug {as_bug}, as docs {as_docs}, {len(wired)} files wired, broken {broken}", flush=True)
    return not as_bug and "code_in_docs_change" in as_docs and not broken


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    for name in ("rows", "case_tool"):
        parser.add_argument(name, type=Path)
    options, results = parser.parse_args(), []
    with tempfile.TemporaryDirectory() as cache:
        for row in map(json.loads, options.rows.read_bytes().splitlines()):
            base = subprocess.check_output([options.case_tool, "tree", options.rows, row["id"]], text=True)
            results.append(holds(row, Path(base.strip()), Path(cache)))
    print(f"{sum(results)} of {len(results)} hold")
    sys.exit(not all(results))


if __name__ == "__main__":
    main()
