"""The existing tests that a diagnoser is handed: enough to write one beside them without looking around."""

import math
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from os.path import commonpath
from pathlib import PurePosixPath

from patchtrail_agent.context.workspace_reader import Reader
from patchtrail_agent.tools.named_tests import TEST_NAME
from patchtrail_code.index.terms import parts
from patchtrail_code.languages import PATTERNS
from patchtrail_code.languages.file_roles import is_runnable_test
from patchtrail_contracts.artifacts import Span
from patchtrail_contracts.search_results import Symbol
from patchtrail_testing import ids

MOST_FILES = 5
MOST_NAMED = 4
LONGEST_HEAD = 40
LONGEST_EXAMPLE = 40
_MARKS = parts("test tests spec")
_FILE = re.compile(r"(?<![\w/.-])\w[\w/.-]*\.\w+")
_PREAMBLE = re.compile(rf"(\s*({PATTERNS.block_comment}|({PATTERNS.line_comment})[^\n]*))*\s*", re.DOTALL)


async def example_tests(reader: Reader, ranked: Sequence[str], issue: str, scope: Sequence[str]) -> str:
    """The most related test with its file's imports, and the names of the next best."""
    paths = await reader.paths()
    mentioned = [ids.ending(word, paths) for word in dict.fromkeys(_FILE.findall(issue)) if is_runnable_test(word)]
    in_issue = [path for path in mentioned if path]
    in_scope = in_issue + [path for path in map(ids.file_of, scope) if path in paths and is_runnable_test(path)]
    in_scope += [path for path in ranked if PurePosixPath(path).stem in scope]
    files = list(dict.fromkeys([*in_scope, *ranked]))[:MOST_FILES]
    if not files:
        return ""
    keys = " ".join(term for term in scope if "/" not in term)
    # A name in the issue may be prose, unless it has two parts.
    names = _names(keys) | {name for name in _names(issue) if len(parts(name)) > 1}
    tests = await _by_relevance(reader, files, names, parts(keys) | parts(issue.partition("\n")[0]))
    # Where the analysis names tests, or their class or file, those come first.
    tests.sort(key=lambda test: (test.path not in in_scope, set(test.name.split(".")).isdisjoint(scope)))
    # A file that the issue names is shown even if none of its tests looks related.
    best = next((test for test in tests if not in_issue or test.path in in_issue), None)
    path = best.path if best else files[0]
    others = [test for test in tests if test is not best][:MOST_NAMED]
    named = [f"{test.path if test.path != path else ''}::{test.name}".removeprefix("::") for test in others]
    named += [file for file in files[:2] if file not in (path, *(test.path for test in others))]
    excerpt = await reader.excerpt(path, await _to_show(reader, path, best))
    return "\n".join([excerpt, *([f"Others: {', '.join(named)}"] if named else [])])


def namesake_test(source: str, paths: Iterable[str]) -> str | None:
    """The test file that is named after a source file. Of several, as in a monorepo, the nearest is meant."""
    stem = parts(PurePosixPath(source).stem)
    namesakes = [path for path in paths if is_runnable_test(path) and parts(PurePosixPath(path).stem) - _MARKS == stem]
    return max(namesakes if stem else (), key=lambda it: (len(commonpath([it, source])), -len(it)), default=None)


async def _by_relevance(reader: Reader, files: list[str], names: set[str], words: frozenset[str]) -> list[Symbol]:
    """By the `names` that a test uses and the `words` of its own name. Each counts for more the fewer tests have it."""
    found: dict[Symbol, set[str]] = {}
    for path in files:
        lines = await reader.lines(path)
        for symbol in await _tests(reader, path):
            used = _names("\n".join(lines[symbol.start - 1 : symbol.end])) & names
            found[symbol] = used | parts(symbol.name) & words
    spread = Counter(clue for clues in found.values() for clue in clues)

    def relevance(test: Symbol) -> float:
        rarity = sum(math.log(1 + len(found) / spread[clue]) for clue in sorted(found[test]))
        # A long test holds many names by chance.
        return rarity / math.sqrt(40 + test.end - test.start) / (2 + files.index(test.path))

    return sorted(filter(found.get, found), key=relevance, reverse=True)


async def _tests(reader: Reader, path: str) -> list[Symbol]:
    titled = await reader.titled_tests(path)
    functions = [symbol for symbol in await reader.outline(path) if symbol.kind not in ("class", "constant")]
    return titled or [each for each in functions if TEST_NAME.search(each.name)] or functions


async def _to_show(reader: Reader, path: str, test: Symbol | None) -> set[int]:
    lines, symbols = await reader.lines(path), await reader.outline(path)
    preamble = _PREAMBLE.match("\n".join(lines))
    assert preamble, "it matches the empty string"
    first = preamble[0].count("\n") + 1
    if len(lines) < first + LONGEST_HEAD:
        return set(range(first, len(lines) + 1))
    bodies = [symbol.start for symbol in [*symbols, *await _tests(reader, path)] if symbol.kind != "constant"]
    numbers = set(range(first, min([first + LONGEST_HEAD, *bodies])))
    if test:
        numbers |= {around.start for around in symbols if around.start < test.start <= around.end}
        numbers |= await reader.lines_to_show(Span(path, test.start, test.end), LONGEST_EXAMPLE)
    return numbers


def _names(text: str) -> set[str]:
    return set(re.findall(r"[A-Za-z_]\w{2,}", text))
