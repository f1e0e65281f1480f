"""Where text goes that a model adds after a definition."""

from itertools import takewhile
from statistics import mode

from patchtrail_contracts.code import Symbol
from patchtrail_services.shared.model.reading import NoSuchPlace, Reader, named


async def placed(reader: Reader, path: str, after: str, text: str) -> tuple[int, str]:
    """The line to follow, and the text with the blank lines that this file puts between such definitions."""
    lines = await reader.lines(path)
    definitions = [*await reader.outline(path), *await reader.titled_tests(path)]
    found = named(definitions, path, after.removeprefix(f"{path}::"))
    if len(places := {symbol.name for symbol in found}) > 1:
        raise NoSuchPlace(f"{after} could be any of {', '.join(sorted(places))}")
    text = text.strip("\r\n")

    def depth(symbol: Symbol) -> int:
        return _indent(lines[symbol.start - 1])

    # A function put after a method would take in the rest of the class, so it goes after the class.
    around = [symbol for symbol in definitions if symbol.start <= found[-1].start and found[-1].end <= symbol.end]
    anchor = max((symbol for symbol in around if depth(symbol) <= _indent(text)), key=depth, default=found[-1])
    alike = [symbol for symbol in definitions if depth(symbol) == _indent(text) and symbol.kind != "constant"]
    gaps = [
        len(list(takewhile(_is_blank, reversed(lines[max(symbol.start - 3, 0) : symbol.start - 1]))))
        for symbol in alike
    ]
    return anchor.end, "\n" * mode([gap for gap in gaps if gap] or [1]) + text


def _indent(text: str) -> int:
    return len(text) - len(text.lstrip(" \t"))


def _is_blank(line: str) -> bool:
    return not line.strip()
