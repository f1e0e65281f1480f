"""Fits the weights of search, and scores each project with weights fitted on the other projects alone.

    uv run --with numpy python tests/benchmarks/locate_tune.py ROWS TREES WORK [--write]

WORK keeps the index and the signals; delete WORK/signals.pickle after changing a signal. The weights that were fitted
without each project go to WORK/held-out, for `locate_accuracy.py --weights`.
"""

import gc
import json
import pickle
from collections import Counter
from itertools import repeat
from pathlib import Path

import numpy as np
from locate_rows import parser, report, rows_by_tree, weights_file

from patchtrail_code import CodeIndex
from patchtrail_code.search import rank
from patchtrail_code.search.issue_clues import read_clues
from patchtrail_code.search.neighbour_signals import matching_tests

FILE_PENALTY, SYMBOL_PENALTY = 25, 1


def gather(trees, cache):
    """For each row, the source files that search examines, with their signals and those of their passages."""
    gathered = {}
    for tree, rows in trees.items():
        graph = CodeIndex.open(tree, cache).graph
        for row in rows:
            clues = read_clues(row["issue"])
            shortlist = rank.shortlist(graph, clues)
            examined = rank.score_candidates(graph, clues, shortlist, matching_tests(graph, clues), 10)
            gathered[row["id"]] = [(each, each.path in graph.corpus.sources) for each in examined]
    return gathered


def fit(examples, penalty, fixed, prior=0):
    """Newton's method on a softmax over each row's items, drawn to `prior`. Large projects count for less a row."""
    names = sorted(set().union(*(signals for _, items, _ in examples for signals in items)) - set(fixed))
    sizes = Counter(project for project, _, _ in examples)
    scale = len(examples) / sum(size**0.7 for size in sizes.values())
    tables = [
        (
            scale * sizes[project] ** -0.3,
            np.array([list(map(signals.get, names, repeat(0))) for signals in items]),
            np.array([sum(signals.get(name, 0) * weight for name, weight in fixed.items()) for signals in items]),
            gold,
        )
        for project, items, gold in examples
        if gold
    ]
    weights = np.zeros(len(names))
    for _ in range(14):
        gradient, curvature = penalty * (weights - prior), penalty * np.eye(len(names))
        for share, table, offsets, gold in tables:
            scores = table @ weights + offsets
            probabilities = np.exp(scores - scores.max())
            probabilities /= probabilities.sum()
            mean = probabilities @ table
            gradient = gradient + share * (mean - table[gold].mean(axis=0))
            curvature += share * ((table.T * probabilities) @ table - np.outer(mean, mean))
        step = np.linalg.solve(curvature, gradient)
        weights -= step / max(1, np.abs(step).max())
        if np.abs(step).max() < 1e-3:
            break
    return {name: round(float(weight), 2) for name, weight in zip(names, weights, strict=True)}


def label(passage):
    return f"{passage.symbol.path}::{passage.symbol.name}"


def fit_files(rows, gathered):
    examples = []
    for row in rows:
        sources = [each for each, is_source in gathered[row["id"]] if is_source]
        gold = [at for at, each in enumerate(sources) if each.path in row["gold_files"]]
        examples.append((row["package"], [each.signals for each in sources], gold))
    return fit(examples, FILE_PENALTY, rank.UNFITTED, rank.EVEN_WEIGHT)


def fit_symbols(rows, gathered, file_weights):
    examples = []
    for row in rows:
        ranked = rank.best_first([each for each, _ in gathered[row["id"]]], file_weights)
        rank.assign_probabilities(ranked, file_weights)
        passages = [passage for each in ranked[:10] for passage in each.passages]
        gold = [at for at, passage in enumerate(passages) if label(passage) in row["gold_symbols"]]
        examples.append((row["package"], [passage.signals for passage in passages], gold))
    labelled = [example for example in examples if example[2]]
    return fit(labelled, SYMBOL_PENALTY, {}) if labelled else rank.WEIGHTS.symbols


def fit_into(file, rows, gathered):
    files = fit_files(rows, gathered)
    symbols = fit_symbols(rows, gathered, files)
    file.parent.mkdir(exist_ok=True)
    file.write_text(json.dumps({"files": files, "symbols": symbols}, indent=2) + "\n")
    return files, symbols


def held_out(rows, gathered, folder):
    files, symbols = {}, {}
    for project in {row["package"] for row in rows}:
        others = [row for row in rows if row["package"] != project]
        file_weights, symbol_weights = fit_into(weights_file(folder, project), others, gathered)
        for row in (row for row in rows if row["package"] == project):
            ranked = rank.best_first([each for each, _ in gathered[row["id"]]], file_weights)
            rank.assign_probabilities(ranked, file_weights)
            passages = sorted((p for each in ranked for p in each.passages), key=lambda p: -p.score(symbol_weights))
            files[row["id"]] = [each.path for each in ranked]
            symbols[row["id"]] = list(dict.fromkeys(map(label, passages)))
    return files, symbols


def load(arguments):
    trees, saved = rows_by_tree(arguments), arguments.work / "signals.pickle"
    if not saved.exists():
        gathered = gather(trees, arguments.work)
        saved.write_bytes(pickle.dumps(gathered))
    return [row for rows in trees.values() for row in rows], pickle.loads(saved.read_bytes())


def main():
    gc.disable()
    options = parser(__doc__)
    options.add_argument("work", type=Path)
    options.add_argument("--write", action="store_true", help="fit on all rows and replace the shipped weights")
    arguments = options.parse_args()
    rows, gathered = load(arguments)
    examined = sum(set(row["gold_files"]) <= {each.path for each, _ in gathered[row["id"]]} for row in rows)
    print(f"every gold file is examined in {examined} of {len(rows)} rows")
    report("each project held out", rows, *held_out(rows, gathered, arguments.work / "held-out"))
    if arguments.write:
        fit_into(Path(rank.__file__).with_name("weights.json"), rows, gathered)


if __name__ == "__main__":
    main()
