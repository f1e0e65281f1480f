"""Do a run's tests tell other agents' wrong patches from their right ones?

    python tests/benchmarks/candidates.py CANDIDATES ROWS CHECKOUTS RUNS [ID...]

CANDIDATES is a JSON Lines file with `id`, `patch` and `resolved`. CHECKOUTS and RUNS are the folders that `repair.py`
used, with the same PATCHTRAIL_HOME. Each patch goes through `patchtrail check --against` its row's run.
"""

import argparse
import json
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path


def refusal(candidate: dict, test_command: str, options: argparse.Namespace) -> str | None:
    run = json.loads((options.runs / candidate["id"] / "report.json").read_bytes())["run_id"]
    repo = options.checkouts / candidate["id"] / "repo"
    with tempfile.NamedTemporaryFile(suffix=".patch") as patch:
        Path(patch.name).write_bytes(candidate["patch"].encode())
        command = ["check", patch.name, "--repo", repo, "--test", test_command, "--against", run, "--json"]
        finished = subprocess.run([sys.executable, "-m", "patchtrail", *command], capture_output=True)
    report = json.loads(finished.stdout)
    return (report.get("error") or report["failure"]["reason"]) if finished.returncode else None


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    for name in ("candidates", "rows", "checkouts", "runs"):
        parser.add_argument(name, type=Path)
    parser.add_argument("ids", nargs="*")
    options = parser.parse_args()
    commands = {row["id"]: row["test_command"] for row in map(json.loads, options.rows.read_bytes().splitlines())}
    counts: Counter[tuple[str, bool]] = Counter()
    for line, candidate in enumerate(map(json.loads, options.candidates.read_bytes().splitlines()), 1):
        if candidate["id"] in (options.ids or commands):
            kind = "right" if candidate["resolved"] else "wrong"
            reason = refusal(candidate, commands[candidate["id"]], options)
            counts[kind, bool(reason)] += 1
            print(f"{line:3} {candidate['id']:26} {kind}: {reason or 'accepted'}", flush=True)
    for kind in ("wrong", "right"):
        print(f"{kind} patches: {counts[kind, True]} refused, {counts[kind, False]} accepted")


if __name__ == "__main__":
    main()
