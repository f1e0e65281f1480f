"""Where text goes that a model adds after a definition. A place that would change other code's meaning is refused."""

import asyncio
from itertools import dropwhile, takewhile
from statistics import mode

from patchtrail_agent.context.workspace_reader import TITLED, NoSuchPlace, Reader, named
from patchtrail_code import outline
from patchtrail_contracts.search_results import Symbol


async def insertion_point(reader: Reader, path: str, after: str, text: str) -> tuple[int, str]:
    """The line to follow, and the text with the blank lines that this file puts between such definitions."""
    lines, symbols = await reader.lines(path), await reader.outline(path)
    definitions = [*symbols, *await reader.titled_tests(path)]
    found = named(definitions, path, after.removeprefix(f"{path}::"))
    # Overloads share a name and are one definition; tests that share a title are not.
    if len(places := {f"line {each.start}" if each.kind == TITLED else each.name for each in found}) > 1:
        raise NoSuchPlace(f"{after} could be any of {', '.join(sorted(places))}")
    text = "\n".join(dropwhile(_is_blank, text.split("\n"))).rstrip()
    alike = [each for each in definitions if _indent(lines[each.start - 1]) == _indent(text)]
    # After a class, a method goes after the last that it has.
    within = [each for each in alike if found[-1].start <= each.start and each.end <= found[-1].end]
    if not within:
        depth = _indent(lines[found[-1].start - 1])
        raise NoSuchPlace(f"{after} is indented by {depth} and your text by {_indent(text)}; match it, or name another")
    end = max(each.end for each in within)
    following = next(dropwhile(_is_blank, lines[end:]), "")
    result = await asyncio.to_thread(outline, path, "\n".join([*lines[:end], text, *lines[end:], ""]).encode())
    if _indent(following) > _indent(text) or {each.name for each in symbols} - {each.name for each in result}:
        raise NoSuchPlace(f"your text is incomplete, or would take in the code that follows {after}; use search")
    return end, "\n" * _gap(lines, alike) + text


def _gap(lines: list[str], definitions: list[Symbol]) -> int:
    above = [lines[max(each.start - 3, 0) : each.start - 1] for each in definitions if each.kind != "constant"]
    return mode([gap for two in above if (gap := len(list(takewhile(_is_blank, reversed(two)))))] or [1])


def _indent(text: str) -> int:
    return len(text) - len(text.lstrip(" \t"))


def _is_blank(line: str) -> bool:
    return not line.strip()
