"""How often test selection picks a test file that enters a changed function, and what the selection costs.

    python tests/benchmarks/locate_selection.py TREE COVERAGE.json [--seed N] [--functions N]

COVERAGE.json comes from `locate_coverage.py`.
"""

import argparse
import json
import random
import statistics
import tempfile
import time
from collections import defaultdict
from pathlib import Path

from patchtrail_services.shared.code import CodeIndex, is_test_path


def main():
    options = argparse.ArgumentParser(description=__doc__)
    options.add_argument("tree", type=Path)
    options.add_argument("coverage", type=Path)
    options.add_argument("--seed", type=int, default=1)
    options.add_argument("--functions", type=int, default=300)
    arguments = options.parse_args()
    coverage = json.loads(arguments.coverage.read_bytes())
    suite_seconds = sum(record["seconds"] for record in coverage.values())

    with tempfile.TemporaryDirectory() as cache:
        index = CodeIndex.open(arguments.tree, Path(cache))
        covering, runnable = defaultdict(set), set(index.test_files)
        for test in runnable & coverage.keys():
            for path, line in coverage[test]["entered"]:
                covering[path, line].add(test)
        functions = [
            (symbol, tests)
            for path in sorted({path for path, _ in covering if not is_test_path(path)})
            for symbol in index.symbols(path)
            if symbol.kind in ("function", "method") and (tests := covering.get((path, symbol.start)))
        ]
        outcomes, times = [], []
        for symbol, tests in random.Random(arguments.seed).sample(functions, arguments.functions):
            started = time.process_time()
            selected = [test for test, _ in index.tests_for({symbol.path: [(symbol.end, symbol.end)]})]
            times.append(time.process_time() - started)
            outcomes.append((selected, tests))

    print(f"{len(runnable)} test files, {suite_seconds:.0f} s; {len(outcomes)} of {len(functions)} covered functions")
    print(f"selecting: median {statistics.median(times):.2f} s of CPU, longest {max(times):.2f} s")
    for count in (1, 3, 5, 10, 15, 20, 30, 50):
        caught = statistics.mean(bool(tests.intersection(selected[:count])) for selected, tests in outcomes)
        seconds = [sum(coverage[t]["seconds"] for t in selected[:count] if t in coverage) for selected, _ in outcomes]
        print(
            f"first {count:>2}: {caught:.1%} enter it, in 1/{suite_seconds / statistics.mean(seconds):.0f} of the time"
        )


if __name__ == "__main__":
    main()
