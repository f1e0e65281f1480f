"""Unpacks the npm releases that rows are pinned to. None of their scripts is run.

python tests/benchmarks/locate_fetch.py tests/benchmarks/locate_written.jsonl TREES
"""

import subprocess
import tarfile
import tempfile
from pathlib import Path

from locate_rows import parser, rows_by_tree


def fetch(release, tree):
    # A tree appears whole or not at all, so an interrupted run can be repeated.
    with tempfile.TemporaryDirectory(dir=tree.parent) as scratch:
        command = ["npm", "pack", "--ignore-scripts", "--loglevel=error", release]
        subprocess.run(command, cwd=scratch, stdout=subprocess.DEVNULL, check=True)
        with tarfile.open(*Path(scratch).glob("*.tgz")) as archive:
            archive.extractall(unpacked := Path(scratch, "unpacked"), filter="data")
        [top] = unpacked.iterdir()
        top.rename(tree)


def main():
    arguments = parser(__doc__).parse_args()
    arguments.trees.mkdir(parents=True, exist_ok=True)
    for tree, (row, *_) in rows_by_tree(arguments).items():
        if row["registry"] == "npm" and not tree.exists():
            fetch(f"{row['package']}@{row['version']}", tree)


if __name__ == "__main__":
    main()
