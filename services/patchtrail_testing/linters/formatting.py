"""What a formatter would change, line by line, so that old untidiness is neither blamed nor rewritten."""

from collections.abc import Container, Mapping, Sequence

from patchtrail_contracts.lint_results import Complaint
from patchtrail_testing.linters.complaints import FileEdit

_MESSAGE = "The formatter would change this line."


def untidy_lines(written: Mapping[str, bytes], formatted: Mapping[str, bytes]) -> list[Complaint]:
    return [
        Complaint(_MESSAGE, path, line)
        for path, content in formatted.items()
        if content != written[path]
        for tag, start, end, _, _ in FileEdit(written[path], content).blocks
        if tag != "equal"
        for line in _lines(start, end)
    ]


def one_for_each_passage(complaints: Sequence[Complaint]) -> list[Complaint]:
    places = {(each.path, each.line) for each in complaints}
    return [each for each in dict.fromkeys(complaints) if (each.path, (each.line or 0) - 1) not in places]


def formatted_at(lines: Container[int], written: bytes, formatted: bytes) -> bytes:
    """`written`, with those of the formatter's changes that touch these lines."""
    edit, parts = FileEdit(written, formatted), []
    for _, start, end, new_start, new_end in edit.blocks:
        # Where lines change one for one, they are taken one by one.
        pieces = [(start, end, new_start, new_end)]
        if end - start == new_end - new_start:
            pieces = [(start + at, start + at + 1, new_start + at, new_start + at + 1) for at in range(end - start)]
        for first, last, new_first, new_last in pieces:
            is_wanted = any(line in lines for line in _lines(first, last))
            parts += edit.after[new_first:new_last] if is_wanted else edit.before[first:last]
    return b"".join(parts)


def _lines(start: int, end: int) -> range:
    """Lines that the formatter inserts belong to the line that they come before."""
    return range(start + 1, max(end, start + 1) + 1)
