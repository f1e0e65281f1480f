"""What the locate benchmarks share: rows of issues with their real fixes, and how a ranking is scored.

A row is a line of JSON with `id`, `registry`, `package`, `version`, `issue`, `gold_files` and `gold_symbols`
(`path::Class.method`). Its release is unpacked in `TREES/package-version`.
"""

import argparse
import json
from collections import defaultdict
from pathlib import Path

CUTS = (1, 3, 5, 10)


def parser(description):
    arguments = argparse.ArgumentParser(description=description)
    arguments.add_argument("rows", type=Path)
    arguments.add_argument("trees", type=Path)
    return arguments


def rows_by_tree(arguments):
    trees = defaultdict(list)
    for row in map(json.loads, arguments.rows.read_text(encoding="utf-8").splitlines()):
        trees[arguments.trees / f"{row['package'].replace('/', '_')}-{row['version']}"].append(row)
    return trees


def weights_file(folder, package):
    return folder / f"{package.replace('/', '_')}.json"


def groups(rows):
    """Each registry's rows; then its languages, and its projects with 30 rows or more beside the others."""
    for registry in dict.fromkeys(row["registry"] for row in rows):
        rest = [row for row in rows if row["registry"] == registry]
        yield registry, rest
        whole, typed = len(rest), [row for row in rest if row["gold_files"][0].endswith((".ts", ".tsx"))]
        if 0 < len(typed) < whole:
            yield "- TypeScript", typed
            yield "- JavaScript", [row for row in rest if row not in typed]
        for package in sorted({row["package"] for row in rest}):
            if len(own := [row for row in rest if row["package"] == package]) >= 30:
                yield f"- {package}", own
                rest = [row for row in rest if row["package"] != package]
        if 0 < len(rest) < whole:
            yield "- others", rest


def report(title, rows, files, symbols=None):
    """A row counts at k when all its gold files are in the first k. Rankings are keyed by row id."""
    print(
        f"\n{title:<22}{'n':>4}"
        + "".join(f"{f'@{cut}':>7}" for cut in CUTS)
        + "  symbol@10: any    all" * bool(symbols)
    )
    for name, group in groups(rows):
        shares = [sum(set(row["gold_files"]) <= set(files[row["id"]][:cut]) for row in group) for cut in CUTS]
        line = f"{name:<22}{len(group):>4}" + "".join(f"{share / len(group):>7.1%}" for share in shares)
        if symbols and (named := [row for row in group if row["gold_symbols"]]):
            found = [[gold in symbols[row["id"]][:10] for gold in row["gold_symbols"]] for row in named]
            line += f"{sum(map(any, found)) / len(named):>16.1%}{sum(map(all, found)) / len(named):>7.1%}"
        print(line)
