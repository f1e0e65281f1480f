"""Runs issues through `patchtrail locate`, with BM25 beside it.

    uv run --with bm25s python tests/benchmarks/locate_accuracy.py ROWS TREES

If the shipped weights were fitted on these rows, `locate_tune.py` gives the figures to quote.
"""

import json
import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

import bm25s
from locate_rows import parser, report, rows_by_tree

from patchtrail_services.shared.code.roles import is_left_out, is_test_path

SUFFIXES = {"pypi": (".py",), "npm": (".js", ".jsx", ".mjs", ".cjs")}


def locate(tree, rows, scratch):
    issues = [scratch / f"{number}.md" for number in range(len(rows))]
    for issue, row in zip(issues, rows, strict=True):
        issue.write_bytes(row["issue"].encode())
    command = [Path(sys.executable).with_name("patchtrail"), "locate", *issues, "--repo", tree, "--json"]
    environment = {"PATCHTRAIL_HOME": str(scratch / "home"), **os.environ}
    return map(
        json.loads, subprocess.run(command, env=environment, stdout=subprocess.PIPE, check=True).stdout.splitlines()
    )


def tokens(text):
    """Identifiers whole, and split at underscores and changes of case."""
    found = []
    for word in re.findall(r"[A-Za-z_]\w+", text):
        parts = re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+", word)
        found += [word, *parts] if len(parts) > 1 else [word]
    return [word for word in map(str.lower, found) if word not in bm25s.stopwords.STOPWORDS_EN]


def bm25(tree, rows):
    paths = sorted(str(file.relative_to(tree)) for file in tree.rglob("*") if file.is_file())
    paths = [path for path in paths if path.endswith(SUFFIXES[rows[0]["registry"]]) and not is_test_path(path)]
    paths = [path for path in paths if not is_left_out(path)]
    engine = bm25s.BM25()
    engine.index([tokens(f"{path} {(tree / path).read_text(errors='replace')}") for path in paths], show_progress=False)
    found, _ = engine.retrieve([tokens(row["issue"]) for row in rows], k=min(10, len(paths)), show_progress=False)
    return [[paths[number] for number in ranking] for ranking in found]


def main():
    trees = rows_by_tree(parser(__doc__).parse_args())
    files, symbols, baseline = {}, {}, {}
    with tempfile.TemporaryDirectory() as scratch:
        for tree, rows in trees.items():
            for row, answer, ranking in zip(rows, locate(tree, rows, Path(scratch)), bm25(tree, rows), strict=True):
                files[row["id"]] = [file["path"] for file in answer["files"]]
                symbols[row["id"]] = [f"{symbol['path']}::{symbol['name']}" for symbol in answer["symbols"]]
                baseline[row["id"]] = ranking
    rows = [row for rows in trees.values() for row in rows]
    report("BM25", rows, baseline)
    report("patchtrail locate", rows, files, symbols)


if __name__ == "__main__":
    main()
