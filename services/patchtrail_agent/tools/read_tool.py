"""What the read tool answers: a place in a file, a folder, a name with its callers, or the lines that match."""

import asyncio
import posixpath
import re
import shlex
from collections.abc import Sequence

from patchtrail_agent.context.workspace_reader import NoSuchPlace, Reader, clipped, span_of
from patchtrail_code.snapshot_index import code_index
from patchtrail_contracts.artifacts import Span
from patchtrail_runtime.job import Job

MOST_LINES = 400
LONGEST_PAGE = 24_000
MOST_MATCHES = 80
MOST_NAMESAKES = 5
_MATCH = re.compile(r"(?P<path>.+?):(?P<number>\d+):\s*(?P<text>.*)")
_HEADING = re.compile(r"--- (?P<path>.+):(?P<start>\d+)-(?P<end>\d+) of \d+")


async def at(job: Job, reader: Reader, place: str) -> str:
    try:
        span = await reader.locate(place)
    except NoSuchPlace:
        if names := await reader.listing(place):
            return _listed(names, MOST_LINES)
        if about := await _about(job, reader, place):
            return about
        raise
    if span.path == posixpath.normpath(place) and span.end > MOST_LINES and (found := await reader.outline(span.path)):
        outline = [f"{symbol.name}:{symbol.start}-{symbol.end}" for symbol in found]
        return f"{span.path} has {span.end} lines; read a part.\n{_listed(outline, MOST_LINES)}"
    return await _shown(reader, span)


def page(place: str, lines: list[str]) -> str:
    """Part of a file that is not in the workspace."""
    return _page(span_of(place, len(lines)), lines)


def span_shown(output: str) -> Span | None:
    """The lines that an answer of `at` holds."""
    heading = _HEADING.match(output)
    return Span(heading["path"], int(heading["start"]), int(heading["end"])) if heading else None


async def locate(job: Job, reader: Reader, place: str, near: Sequence[str]) -> Span:
    """As `Reader.locate`, and a name with no path too. Of several definitions, one in the files `near` is meant."""
    try:
        return await reader.locate(place)
    except NoSuchPlace:
        found = await asyncio.to_thread((await code_index(job)).find, place)
        paths = list(dict.fromkeys(symbol.path for symbol in found))
        if not paths:
            raise
    paths = [path for path in near if path in paths][:1] or paths
    if len(paths) > 1:
        raise NoSuchPlace(f"{place} is defined in {', '.join(paths[:MOST_NAMESAKES])}; give path::{place}")
    return await reader.locate(f"{paths[0]}::{place}")


def grep_script(pattern: str, place: str) -> str:
    where = posixpath.normpath(place.partition(":")[0] or ".")
    folder, files = posixpath.split(where) if "*" in where else (where, "*")
    words = ["-rnHI", f"--include={files}", "--exclude-dir=.venv", "--exclude-dir=node_modules"]
    words += ["--exclude-dir=__pycache__", "--exclude-dir=.git"]
    rest = ["--", *([] if folder in ("", ".", "/") else [folder])]
    perl, posix = (shlex.join(["grep", *words, *way, *rest]) for way in (("-Pe", pattern), ("-Ee", _posix(pattern))))
    # Models write Perl's syntax, which not every grep knows.
    return f"if echo | grep -qP '' 2>/dev/null; then {perl}; else {posix}; fi | cut -c1-220 | head -n 400"


def matches(output: str) -> str:
    """grep's lines, with each path said once."""
    rows, last = [], None
    for line in _listed(output.splitlines(), MOST_MATCHES).splitlines():
        if match := _MATCH.fullmatch(line):
            rows += [] if match["path"] == last else [match["path"]]
            last, line = match["path"], f" {match['number']}: {match['text']}"
        rows.append(line)
    return "\n".join(rows)


async def _about(job: Job, reader: Reader, name: str) -> str:
    """A name's definition, or where its several definitions are, and what calls them."""
    index = await code_index(job)
    found = await asyncio.to_thread(index.find, name)
    if not found:
        return ""
    calls = await asyncio.to_thread(lambda: [call for each in found[:MOST_NAMESAKES] for call in index.callers(each)])
    callers = [f"{c.caller.path}:{c.line} {c.caller.name} -> {c.callee.name} ({c.certainty})" for c in calls]
    if len(found) == 1:
        definitions = await _shown(reader, await reader.locate(f"{found[0].path}::{found[0].name}"))
    else:
        definitions = _listed([f"{s.path}::{s.name} ({s.start}-{s.end})" for s in found], MOST_MATCHES)
    return f"{definitions}\nCallers:\n{_listed(callers, MOST_MATCHES)}"


async def _shown(reader: Reader, span: Span) -> str:
    return _page(span, await reader.lines(span.path))


def _page(span: Span, lines: list[str]) -> str:
    rows, room = list[str](), LONGEST_PAGE
    for line in lines[span.start - 1 : min(span.end, span.start + MOST_LINES - 1)]:
        rows.append(clipped(line))
        if (room := room - len(rows[-1])) < 0:
            break
    end = span.start + len(rows) - 1
    more = [f"[It goes on at {span.path}:{end + 1}-{span.end}]"] if end < span.end else []
    return "\n".join([f"--- {span.path}:{span.start}-{end} of {len(lines)}", *rows, *more])


def _posix(pattern: str) -> str:
    r"""Models write \d, which POSIX does not know."""

    def spelled(piece: re.Match[str]) -> str:
        return "[0-9]" if piece[0] == r"\d" else piece[0].replace(r"\d", "0-9")

    return re.sub(r"\\.|\[[^]]*]", spelled, pattern)


def _listed(rows: list[str], most: int) -> str:
    more = [f"[… {len(rows) - most} or more left out; narrow it]"] if len(rows) > most else []
    return "\n".join(rows[:most] + more) or "Nothing found."
