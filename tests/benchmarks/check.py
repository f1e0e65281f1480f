"""Do real fixes, with their own tests, pass `patchtrail check`?

    python tests/benchmarks/check.py ROWS CASE_TOOL FOLDER [ID...]

ROWS is a JSON Lines file with `id`, `test_command`, `patch` and `test_patch`. `CASE_TOOL prepare ROWS ID DIR` must lay
out a checkout in DIR/repo; checkouts are kept in FOLDER for the next time. Exits 1 if any fix is refused.
"""

import argparse
import json
import subprocess
import sys
import time
from pathlib import Path


def passes(row: dict, options: argparse.Namespace) -> bool:
    folder = options.folder / row["id"]
    patch = folder / "fix.patch"
    if not patch.exists():
        subprocess.run([options.case_tool, "prepare", options.rows, row["id"], folder], check=True, stdout=sys.stderr)
        patch.write_bytes((row["patch"] + row["test_patch"]).encode())
    began = time.monotonic()
    command = ["check", patch, "--repo", folder / "repo", "--test", row["test_command"], "--json"]
    finished = subprocess.run([sys.executable, "-m", "patchtrail", *command], capture_output=True, text=True)
    report = json.loads(finished.stdout)
    counts = ", ".join(f"{len(tests)} {name}" for name, tests in (report.get("tests") or {}).items())
    verdict = report.get("error") or (report["failure"] or {"reason": "passed"})["reason"]
    print(f"{row['id']:32} {time.monotonic() - began:4.0f} s  {counts}: {verdict}", flush=True)
    return finished.returncode == 0


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    for name in ("rows", "case_tool", "folder"):
        parser.add_argument(name, type=Path)
    parser.add_argument("ids", nargs="*")
    options = parser.parse_args()
    rows = {row["id"]: row for row in map(json.loads, options.rows.read_bytes().splitlines())}
    results = [passes(rows[name], options) for name in options.ids or rows]
    print(f"{sum(results)} of {len(results)} real fixes pass")
    sys.exit(not all(results))


if __name__ == "__main__":
    main()
