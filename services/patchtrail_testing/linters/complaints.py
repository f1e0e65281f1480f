"""Reads the complaints in a tool's output, and tells the new ones from those that the base has too."""

import difflib
import posixpath
import re
from collections import Counter
from collections.abc import Callable, Container, Hashable, Mapping, Sequence
from functools import cached_property

from patchtrail_contracts.lint_results import Complaint
from patchtrail_contracts.sandbox import WORKSPACE
from patchtrail_contracts.text import without_escape_sequences

_PATH = r"(?P<path>[^\s:][^:]{0,500}?\.\w{1,10})"
_PLACE = rf"{_PATH}(?::|\()(?P<line>\d{{1,9}})(?:[:,]\d+)?\)?"
#: `a.py:3:1: message`, or `a.ts(3,1): message`.
_ON_ONE_LINE = re.compile(rf"\s*{_PLACE}(?::| -)? +(?P<message>\S.*)")
#: A place under its message, as Ruff and Rust's tools write it.
_UNDER_MESSAGE = re.compile(rf"\s*(?:-->|,-\[|╭─\[) ?{_PLACE}\]?")
#: ESLint names a file once, and then lists its complaints.
_UNDER_FILE = re.compile(r"\s+(?P<sign>[✖⚠×‼] +)?(?P<line>\d{1,9}):\d+ +(?P<message>\S.*)")
_FILE_ALONE = re.compile(rf"\s*{_PATH}(?::\d+:\d+)?(?: (?P<message>format|organizeImports) ━+)?")
#: What a workspace's task runner puts before each line of a package's output.
_PACKAGE_PREFIX = re.compile(r"(?:[@\w/-]+:(?:lint|type|check)[\w:-]*: |(?P<folder>[\w./-]+) (?:lint|type|check)\S*: )")
_NUMBER = re.compile(r"(?<![A-Za-z\d])\d+(\.\d+)?")
_ADVICE = re.compile(r"(warning|note|information|info|hint)\b|⚠")


def complaints_in(output: str, folder: str, files: Container[str]) -> list[Complaint]:
    """Those that name a place. `folder` is where the tool ran."""
    found, file, previous = [], None, ""
    for line in map(str.rstrip, without_escape_sequences(output).splitlines()):
        prefix = _PACKAGE_PREFIX.match(line)
        line, start = line[prefix.end() if prefix else 0 :][:2000], (prefix and prefix["folder"]) or folder
        if match := _UNDER_MESSAGE.fullmatch(line):
            found.append(Complaint(_tidy(previous), _resolved(match["path"], start), int(match["line"])))
        elif file and (match := _UNDER_FILE.fullmatch(line)):
            found.append(Complaint(_tidy((match["sign"] or "") + match["message"]), file, int(match["line"])))
        elif (match := _ON_ONE_LINE.fullmatch(line)) and _is_file(path := _resolved(match["path"], start), files):
            found.append(Complaint(_tidy(match["message"]), path, int(match["line"])))
        elif (match := _FILE_ALONE.fullmatch(line)) and (path := _resolved(match["path"], start)) in files:
            file = path
            found += [Complaint(match["message"], file)] if match["message"] else []
        previous = line
    return found


def lines_of(output: str) -> list[Complaint]:
    """Each line as a complaint, for output that names no place."""
    return [Complaint(line.strip()[:500]) for line in without_escape_sequences(output).splitlines() if line.strip()]


def is_advice(complaint: Complaint) -> bool:
    return bool(_ADVICE.match(complaint.message))


class FileEdit:
    """How a file's lines, counted from 1, correspond before and after a change."""

    def __init__(self, before: bytes, after: bytes) -> None:
        self.before, self.after = before.splitlines(keepends=True), after.splitlines(keepends=True)

    @cached_property
    def blocks(self) -> Sequence[tuple[str, int, int, int, int]]:
        return difflib.SequenceMatcher(None, self.before, self.after).get_opcodes()

    @cached_property
    def written(self) -> set[int]:
        """The lines afterwards that are new."""
        return {at + 1 for tag, _, _, start, end in self.blocks if tag != "equal" for at in range(start, end)}

    @cached_property
    def places(self) -> tuple[dict[int, Hashable], dict[int, Hashable]]:
        """For each side, a value for each line that its counterparts on the other side share."""
        old: dict[int, Hashable] = {}
        new: dict[int, Hashable] = {}
        for number, (tag, old_start, old_end, start, end) in enumerate(self.blocks):
            for side, lines in ((old, range(old_start, old_end)), (new, range(start, end))):
                side |= {at + 1: (number, at - lines.start if tag == "equal" else None) for at in lines}
        return old, new


def new_complaints(
    before: Sequence[Complaint], after: Sequence[Complaint], edits: Mapping[str, FileEdit]
) -> list[Complaint]:
    """An old complaint excuses one new: at the line that took its line's place, or at a line of the same text."""

    def by_text(complaint: Complaint, side: int) -> Hashable:
        if not (edit := edits.get(complaint.path or "")):
            return complaint.path, complaint.line, _gist(complaint)
        lines = edit.after if side else edit.before
        return b"".join(lines[complaint.line - 1 : complaint.line]).strip() if complaint.line else b"", _gist(complaint)

    def by_place(complaint: Complaint, side: int) -> Hashable:
        edit = edits.get(complaint.path or "")
        return complaint.path, edit.places[side].get(complaint.line or 0) if edit else None, _gist(complaint)

    for key in (lambda each, side: (by_place(each, side), by_text(each, side)), by_text, by_place):
        before, after = _unmatched(before, after, key)
    return list(after)


def _unmatched(
    before: Sequence[Complaint], after: Sequence[Complaint], key: Callable[[Complaint, int], Hashable]
) -> tuple[list[Complaint], list[Complaint]]:
    keyed = [[(key(each, side), each) for each in complaints] for side, complaints in enumerate((before, after))]
    shared = Counter(key for key, _ in keyed[0]) & Counter(key for key, _ in keyed[1])
    left: tuple[list[Complaint], list[Complaint]] = [], []
    for side, pairs in enumerate(keyed):
        seen = Counter[Hashable]()
        for its_key, complaint in pairs:
            seen[its_key] += 1
            if seen[its_key] > shared[its_key]:
                left[side].append(complaint)
    return left


def _gist(complaint: Complaint) -> str:
    """Messages quote line numbers, lengths and times, which change while the complaint stays."""
    return _NUMBER.sub("#", complaint.message)


def _tidy(message: str) -> str:
    return " ".join(message.rstrip("━ ").split())[:500]


def _resolved(path: str, folder: str) -> str:
    return posixpath.normpath(posixpath.join(WORKSPACE, folder, path)).removeprefix(f"{WORKSPACE}/")


def _is_file(path: str, files: Container[str]) -> bool:
    """A tool may name a file from a folder of its own choice, but a sentence is no path."""
    return path in files or " " not in path
