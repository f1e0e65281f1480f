"""Times `patchtrail locate` as a whole command: cold, warm, after one edit, and on ten times the files.

    python tests/benchmarks/locate_speed.py TREE ISSUE... [--aider PROGRAM] [--copies 10]

Memory is the peak of the summed resident sizes of the command and its workers, sampled from /proc.
"""

import argparse
import os
import resource
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

AIDER = """--show-repo-map --model gpt-4o --no-check-update --no-show-release-notes --no-analytics --no-gitignore
--no-show-model-warnings --no-browser"""


def resident_bytes(pid):
    with suppress(OSError):
        own = int(Path(f"/proc/{pid}/statm").read_text().split()[1]) * resource.getpagesize()
        children = [
            child for file in Path(f"/proc/{pid}/task").glob("*/children") for child in file.read_text().split()
        ]
        return own + sum(map(resident_bytes, children))
    return 0


def measure(command, repo, **variables):
    before, started, peak = os.times(), time.perf_counter(), 0
    environment = {**os.environ, **variables}
    with subprocess.Popen(
        command, cwd=repo, env=environment, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL
    ) as run:
        while run.poll() is None:
            peak = max(peak, resident_bytes(run.pid))
            time.sleep(0.02)
    if run.returncode:
        sys.exit(f"{command[0]} exited with {run.returncode}")
    return time.perf_counter() - started, sum(os.times()[2:4]) - sum(before[2:4]), peak / 1e6


def locate(issue, repo, home):
    command = [Path(sys.executable).with_name("patchtrail"), "locate", issue, "--json"]
    return measure(command, repo, PATCHTRAIL_HOME=str(home))


def show(title, *runs):
    wall, cpu, memory = zip(*runs, strict=True)
    print(
        f"{title:<20}{statistics.median(wall):6.2f} s (longest of {len(runs)}: {max(wall):.2f})"
        f"{statistics.median(cpu):7.2f} s of CPU{max(memory):6.0f} MB",
        flush=True,
    )


def commit(repo):
    for command in (
        "init -q",
        "add -A",
        "-c user.name=Bench -c user.email=bench@example.com -c gc.auto=0 commit -qm Start",
    ):
        subprocess.run(["git", *command.split()], cwd=repo, check=True)


def copy_apart(tree, target, number):
    """Equal files are indexed once, so every copy gets a line of its own."""
    for file in shutil.copytree(tree, target, symlinks=True).rglob("*"):
        if file.is_file() and not file.is_symlink() and file.stat().st_size:
            with file.open("ab") as opened:
                opened.write(b"\n" * (number + 1))


def main():
    options = argparse.ArgumentParser(description=__doc__)
    options.add_argument("tree", type=Path)
    options.add_argument("issues", nargs="+", type=lambda name: Path(name).resolve())
    options.add_argument("--aider")
    options.add_argument("--copies", type=int, default=10)
    arguments = options.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        first, homes = arguments.issues[0], [Path(scratch, f"home-{number}") for number in range(4)]
        repo = shutil.copytree(arguments.tree, Path(scratch, "repo"), symlinks=True)
        commit(repo)
        show("cold", *(locate(first, repo, home) for home in homes[:3]))
        show("warm", *(locate(issue, repo, homes[0]) for issue in arguments.issues))
        with max(repo.rglob("*.py"), key=lambda file: ("tests" not in file.parts, file.stat().st_size)).open(
            "a"
        ) as file:
            file.write("\nedited = True\n")
        show("one file changed", locate(first, repo, homes[0]))
        if arguments.aider:
            offline = {
                "HOME": scratch,
                "TQDM_DISABLE": "1",
                "OPENAI_API_KEY": "unused",
                "LITELLM_LOCAL_MODEL_COST_MAP": "True",
            }
            for title in ("aider, cold", "aider, warm"):
                show(title, measure([arguments.aider, *AIDER.split()], repo, **offline))
        if arguments.copies:
            large = Path(scratch, "large")
            for number in range(arguments.copies):
                copy_apart(arguments.tree, large / f"copy{number}", number)
            commit(large)
            show(f"{arguments.copies} copies, cold", locate(first, large, homes[3]))
            show(f"{arguments.copies} copies, warm", locate(first, large, homes[3]))


if __name__ == "__main__":
    main()
