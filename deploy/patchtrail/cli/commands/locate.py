"""`patchtrail locate`: search and understanding alone, in this process, with no model and no server."""

import argparse
import gc
from collections.abc import Iterator, Sequence
from pathlib import Path

import msgspec

from patchtrail.cli.json_output import print_json
from patchtrail.home import cache_folder
from patchtrail_code import CodeIndex
from patchtrail_contracts.search_results import Call, Findings, Symbol, Understanding
from patchtrail_gateway.issues import read_issue

_FILES_WITH_ALL_EVIDENCE = 3
_SHOWN = 5


def run(arguments: argparse.Namespace) -> int:
    # The index is a great many small objects in no cycle, and looking them over again and again takes time.
    gc.set_threshold(500_000)
    issues = [(source, read_issue(source)) for source in arguments.issues]
    index = CodeIndex.open(Path(arguments.repo), cache_folder())
    for number, (source, issue) in enumerate(issues):
        findings = index.search(issue.text)
        understanding = index.understand(issue.text, findings)
        if arguments.json:
            answer = {"issue": source, **msgspec.structs.asdict(findings), "understanding": understanding}
            print_json(answer)
        else:
            lines = [*[""] * bool(number), issue.title or source, *_describe(findings, understanding)]
            print("\n".join(map(_printable, lines)))
    return 0


def _describe(findings: Findings, understanding: Understanding) -> Iterator[str]:
    files = []
    for rank, file in enumerate(findings.files, 1):
        files.append(f"{rank:>2}. {file.score:>4.0%}  {file.path}")
        files += [f"          {line}" for line in file.evidence[: _SHOWN if rank <= _FILES_WITH_ALL_EVIDENCE else 1]]
    yield from _section("Files", files)
    width = max((len(symbol.name) for symbol in findings.symbols), default=0)
    yield from _section(
        "Symbols (* a likely edit point)",
        [
            f"{'*' if symbol in understanding.edit_points else ' '} {symbol.name:<{width}}  {_place(symbol)}"
            for symbol in dict.fromkeys((*understanding.edit_points, *findings.symbols))
        ],
    )
    yield from _section("Not awaited", [_call(call) for call in understanding.not_awaited])
    chains = [[chain[0].caller.name, *(call.callee.name for call in chain)] for chain in understanding.call_chains]
    yield from _section("Call chains", [" -> ".join(names) for names in chains])
    callers = {(call.caller, call.callee): call for call in understanding.affected_callers}
    yield from _section("Callers of the edit points", [_call(call) for call in callers.values()][: 2 * _SHOWN])
    yield from _section("Tests", findings.tests[:_SHOWN])
    yield from _section("Uncertain", findings.uncertain)


def _section(title: str, lines: Sequence[str]) -> list[str]:
    return ["", title, *(f"  {line}" for line in lines)] if lines else []


def _place(symbol: Symbol) -> str:
    return f"{symbol.path}:{symbol.start}"


def _call(call: Call) -> str:
    return f"{call.caller.name} -> {call.callee.name}  {call.caller.path}:{call.line} ({call.certainty})"


def _printable(line: str) -> str:
    """An issue or a file name must not send escape sequences to the terminal."""
    return "".join(character if character.isprintable() else " " for character in line)
