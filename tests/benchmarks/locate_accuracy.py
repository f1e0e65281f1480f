"""Runs issues through `patchtrail locate`, with BM25 beside it.

    uv run --with bm25s python tests/benchmarks/locate_accuracy.py ROWS TREES [--weights WORK/held-out]

If the shipped weights were fitted on these rows, give `--weights` the folder that `locate_tune.py` wrote. The command
then ranks each project with weights that never saw it. Rows with a `test_patch` also score the first test file.
"""

import json
import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

import bm25s
from locate_rows import parser, report, rows_by_tree, weights_file

from patchtrail_code import CodeIndex
from patchtrail_code.index.generated_files import DECLARATIONS

SUFFIXES = {"pypi": (".py",), "npm": (".js", ".jsx", ".mjs", ".cjs", ".ts", ".tsx")}
WITH_WEIGHTS = """import json, sys
from patchtrail.cli import main
from patchtrail_code.search import rank as ranking
ranking.WEIGHTS = ranking.Weights(**json.loads(sys.argv[1]))
sys.exit(main(sys.argv[2:]))"""


def locate(tree, rows, scratch, weights):
    issues = [scratch / f"{number}.md" for number in range(len(rows))]
    for issue, row in zip(issues, rows, strict=True):
        issue.write_bytes(row["issue"].encode())
    program = [Path(sys.executable).with_name("patchtrail")]
    if weights:
        program = [sys.executable, "-c", WITH_WEIGHTS, weights_file(weights, rows[0]["package"]).read_text()]
    command = [*program, "locate", *issues, "--repo", tree, "--json"]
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


def bm25(tree, rows, scratch):
    """It is spared the tests, declarations and built copies that a release holds, so that only ranking is compared."""
    sources = CodeIndex.open(tree, scratch / "home" / "cache").graph.corpus.sources
    suffixes = SUFFIXES[rows[0]["registry"]]
    paths = sorted(path for path in sources if path.endswith(suffixes) and not path.endswith(DECLARATIONS))
    engine = bm25s.BM25()
    engine.index([tokens(f"{path} {(tree / path).read_text(errors='replace')}") for path in paths], show_progress=False)
    found, _ = engine.retrieve([tokens(row["issue"]) for row in rows], k=min(10, len(paths)), show_progress=False)
    return [[paths[number] for number in ranking] for ranking in found]


def main():
    options = parser(__doc__)
    options.add_argument("--weights", type=Path)
    arguments = options.parse_args()
    trees = rows_by_tree(arguments)
    files, symbols, first_tests, baseline = {}, {}, [], {}
    with tempfile.TemporaryDirectory() as scratch:
        for tree, rows in trees.items():
            for row, answer in zip(rows, locate(tree, rows, Path(scratch), arguments.weights), strict=True):
                files[row["id"]] = [file["path"] for file in answer["files"]]
                symbols[row["id"]] = [f"{symbol['path']}::{symbol['name']}" for symbol in answer["symbols"]]
                if "test_patch" in row:
                    first_tests.append(any(f"+++ b/{test}\n" in row["test_patch"] for test in answer["tests"][:1]))
            baseline.update(zip((row["id"] for row in rows), bm25(tree, rows, Path(scratch)), strict=True))
    everything = [row for rows in trees.values() for row in rows]
    report("patchtrail locate", everything, files, symbols)
    if first_tests:
        print(f"the real fix changes the first test file in {sum(first_tests)} of {len(first_tests)} rows")
    report("BM25", everything, baseline)


if __name__ == "__main__":
    main()
