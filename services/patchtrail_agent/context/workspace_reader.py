"""Shows a model pieces of a workspace."""

import asyncio
import posixpath
import re
from collections.abc import Collection, Iterable
from itertools import groupby

from patchtrail_agent.editing import display
from patchtrail_code import outline
from patchtrail_contracts.artifacts import Span
from patchtrail_contracts.search_results import Symbol
from patchtrail_contracts.text import head_and_tail
from patchtrail_contracts.workspace import SYMLINK, Workspace
from patchtrail_workspace.trees import Trees

LONGEST_LINE = 500
#: A docstring says what its code promises, so this many of its lines are shown.
LONGEST_DOCSTRING = 30
LONGEST_TITLED = 200
#: The kind of a symbol that is a test with a title.
TITLED = "titled"
_TITLED = re.compile(r"""(?P<indent>\s*)(it|test)\((?P<quote>['"`])(?P<title>.+?)(?P=quote)""")
_PLACE = re.compile(r"(?P<path>.*?)(?:::(?P<name>.+)|:(?P<start>\d+)(?:-(?P<end>\d+))?)?", re.DOTALL)


class NoSuchPlace(Exception):
    pass


class Reader:
    def __init__(self, trees: Trees, workspace: Workspace) -> None:
        self._trees = trees
        self._workspace = workspace

    async def content(self, path: str) -> bytes:
        file = await self._trees.read(self._workspace, path)
        if file is None:
            name = posixpath.basename(path)
            alike = [other for other in await self.paths() if other.endswith(name)][:5]
            raise NoSuchPlace(f"there is no file {path}" + (f"; did you mean {', '.join(alike)}?" if alike else ""))
        return file.content

    async def followed(self, path: str) -> str:
        """Where in the workspace a link leads; any other path as it is."""
        file = await self._trees.read(self._workspace, path)
        if file and file.mode == SYMLINK:
            return posixpath.normpath(posixpath.join(posixpath.dirname(path), display(file.content)))
        return path

    async def lines(self, path: str) -> list[str]:
        content = await self.content(path)
        return ["(binary file)"] if b"\0" in content else display(content).removesuffix("\n").split("\n")

    async def outline(self, path: str) -> list[Symbol]:
        return await asyncio.to_thread(outline, path, await self.content(path))

    async def titled_tests(self, path: str) -> list[Symbol]:
        """Tests that are calls with a title, as in JavaScript."""
        lines, titled = await self.lines(path), []
        for start, line in enumerate(lines, 1):
            if (call := _TITLED.match(line)) and (end := _end_of_test(lines, start, call["indent"])):
                titled.append(Symbol(path, call["title"], start, end, TITLED))
        return titled

    async def locate(self, place: str) -> Span:
        """`place` is `path`, `path:10-40`, `path:10` or `path::Class.method`."""
        parts = _PLACE.fullmatch(place.strip())
        assert parts, "every string matches"
        path = posixpath.normpath(parts["path"])
        length = len(await self.lines(path))
        if name := parts["name"]:
            found = named(await self.outline(path), path, name)
            return Span(path, found[0].start, found[-1].end if found[-1].name == found[0].name else found[0].end)
        return span_of(place, length)

    async def lines_to_show(self, span: Span, most: int) -> set[int]:
        """The numbers of a span's first `most` lines, not counting the bodies of long docstrings."""
        lines = await self.lines(span.path)
        numbers = range(span.start, min(span.end, len(lines)) + 1)
        return set(sorted(set(numbers) - _docstring_bodies(lines, numbers))[:most])

    async def excerpt(self, path: str, numbers: Iterable[int]) -> str:
        """Some lines of a file, in order. Each run of them has a heading, which names the definition that it is in."""
        lines, symbols = await self.lines(path), await self.outline(path)
        pieces: list[str] = []
        for _, group in groupby(enumerate(sorted(numbers)), lambda pair: pair[1] - pair[0]):
            if run := [number for _, number in group if lines[number - 1].strip()]:
                around = [s.name for s in symbols if s.start < run[0] <= s.end][-1:]
                place = f"{run[0]}-{run[-1]}" if pieces else f"{path}:{run[0]}-{run[-1]} of {len(lines)}"
                pieces += [", in ".join([f"--- {place}", *around]), *map(clipped, lines[run[0] - 1 : run[-1]])]
        return "\n".join(pieces)

    async def paths(self) -> Collection[str]:
        return await self._trees.modes(self._workspace)

    async def listing(self, folder: str) -> list[str]:
        prefix = "" if folder in ("", ".", "/") else posixpath.normpath(folder) + "/"
        inside = (path[len(prefix) :] for path in await self.paths() if path.startswith(prefix))
        return sorted({"".join(path.partition("/")[:2]) for path in inside})


def span_of(place: str, length: int) -> Span:
    """`place` is `path`, `path:10-40` or `path:10`, in a file of `length` lines."""
    parts = _PLACE.fullmatch(place.strip())
    assert parts, "every string matches"
    path = posixpath.normpath(parts["path"])
    start = max(1, int(parts["start"] or 1))
    end = min(length, int(parts["end"] or parts["start"] or length))
    if start > end:
        raise NoSuchPlace(f"{path} has {length} lines")
    return Span(path, start, end)


def named(symbols: list[Symbol], path: str, name: str) -> list[Symbol]:
    """Those of a file's symbols that have this name, or else end in it."""
    dotted = name.replace("::", ".")
    found = [s for s in symbols if s.name in (name, dotted)] or [s for s in symbols if s.name.endswith(f".{dotted}")]
    if not found:
        raise NoSuchPlace(f"{path} defines no {name}; it has {', '.join(s.name for s in symbols[:60])}")
    return found


def shortened(text: str, limit: int) -> str:
    """The head and the tail, where errors and summaries are."""
    return head_and_tail(text, limit, gap=f"[… {len(text) - limit} characters left out …]")


def _end_of_test(lines: list[str], start: int, indent: str) -> int | None:
    """Where a bracket closes at the test's own indentation, outside any template."""
    ticks = 0
    for number, line in enumerate(lines[start - 1 : start + LONGEST_TITLED], start):
        if number > start and _TITLED.match(line):
            return None
        ticks += line.count("`")
        is_outermost = number == start or line.startswith((indent + "}", indent + ")"))
        if is_outermost and line.rstrip(" ;").endswith(")") and not ticks % 2:
            return number
    return None


def _docstring_bodies(lines: list[str], numbers: range) -> set[int]:
    """All but the first lines of each long docstring, which would crowd out the code."""
    bodies: set[int] = set()
    opened = None
    for number in numbers:
        line = lines[number - 1]
        if opened is None and line.lstrip().lstrip("r").startswith('"""') and line.count('"""') == 1:
            opened = number if lines[number - 2].rstrip().endswith(":") else None
        elif opened is not None and '"""' in line:
            bodies.update(range(opened + LONGEST_DOCSTRING, number))
            opened = None
    return bodies


def clipped(line: str) -> str:
    return line if len(line) <= LONGEST_LINE else line[:LONGEST_LINE] + "[…]"
