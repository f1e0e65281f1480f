"""Does an agent resolve real issues? The model is the one that OPENAI_BASE_URL and PATCHTRAIL_MODEL name.

    python tests/benchmarks/repair.py ROWS CASE_TOOL CHECKOUTS OUT [ID...] [--mini PYTHON]

ROWS and CASE_TOOL are as for `check.py`; `CASE_TOOL grade ROWS ID PATCH` must exit 0 for a patch that resolves a row.
With --mini, the Python of a mini-swe-agent install, that agent does the work instead. Results go to OUT/ID.
"""

import argparse
import json
import os
import subprocess
import sys
from pathlib import Path

OFFLINE = {"LITELLM_LOCAL_MODEL_COST_MAP": "True", "MSWEA_SILENT_STARTUP": "1"}


def outcome(row: dict, options: argparse.Namespace) -> str:
    case, out = options.checkouts / row["id"], options.out / row["id"]
    if not case.exists():
        subprocess.run([options.case_tool, "prepare", options.rows, row["id"], case], check=True, stdout=sys.stderr)
    out.mkdir(parents=True)
    patch = out / "patch.diff"
    if options.mini:
        script = Path(__file__).with_name("repair_mini.py")
        subprocess.run([options.mini, script, case / "repo", case / "issue.md", patch], env=os.environ | OFFLINE)
        delivered = patch.exists()
    else:
        fix = ["fix", case / "issue.md", "--repo", case / "repo", "--test", row["test_command"], "--out", out, "--json"]
        finished = subprocess.run([sys.executable, "-m", "patchtrail", *fix], stdout=subprocess.PIPE)
        (out / "report.json").write_bytes(finished.stdout)
        delivered = finished.returncode == 0
    if not delivered:
        return "not delivered"
    graded = subprocess.run([options.case_tool, "grade", options.rows, row["id"], patch], capture_output=True)
    (out / "grade.log").write_bytes(graded.stderr)
    return "delivered, not resolved" if graded.returncode else "resolved"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    for name in ("rows", "case_tool", "checkouts", "out"):
        parser.add_argument(name, type=lambda path: Path(path).resolve())
    parser.add_argument("ids", nargs="*")
    parser.add_argument("--mini")
    options = parser.parse_args()
    rows = {row["id"]: row for row in map(json.loads, options.rows.read_bytes().splitlines())}
    for name in options.ids or rows:
        print(f"{name:32} {outcome(rows[name], options)}", flush=True)


if __name__ == "__main__":
    main()
