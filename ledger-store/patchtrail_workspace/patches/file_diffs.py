"""Splits a patch into the diffs of its files, and accounts for every line.

Git passes over whatever it does not recognise, so left alone it would apply a part of a damaged patch.
"""

import codecs
import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from patchtrail_contracts.errors import BadInput

_HUNK = re.compile(rb"@@ -(\d{1,9})(?:,(\d{1,9}))? \+\d{1,9}(?:,(\d{1,9}))? @@")
_HEADER = re.compile(rb"((?:old|new|new file|deleted file) mode|(?:rename|copy) (?:from|to)|(?:\w+ )?index) (.*?)\r?\n")
_BINARY_DATA = re.compile(rb"(GIT binary patch|(literal|delta) \d+|[A-Za-z][!-~]{5,}|)\r?\n")
_SIGNATURE = re.compile(rb"-- ?\r?\n")
_QUOTED = rb'"(?:[^"\\]|\\.)*"'
_NAME_AND_TIME = re.compile(rb"(%s|[^\t]*?)((?:\t| +(?=\d{4}-\d\d-\d\d \d\d:)).*)?" % _QUOTED, re.DOTALL)
#: No more of a line is searched for names.
_LONGEST_NAMES = 8192
_EMPTY_BLOB = "e69de29bb2d1d6434b8b29ae775ad8c2e48c5391"
#: Lines that tell of a change and do not hold it, each with what to do.
_LEFT_OUT = {
    rb"Only in .*: ": "names a file and leaves out its content; make the patch with `diff -ruN`",
    rb"Common subdirectories: ": "names a folder that was not compared; make the patch with `diff -ruN`",
    rb"(Binary files|Files) .* differ\r?$": "leaves out a file's content; make the patch with `git diff --binary`",
    rb"(File .* is a .* while|Symbolic links .* differ)": "leaves out a change; make the patch with `git diff`",
    rb"Submodule \S+ ([0-9a-f]+\.\.|contains )": "changes a submodule, which cannot be checked",
    rb"(diff --cc |diff --combined |\* Unmerged path )": "is from a merge; compare two commits, or use `--base`",
    rb"\*{15}\r?$": "is from a context diff; make the patch with `diff -u`",
}
_LEFT_OUT_PATTERNS = [(re.compile(pattern), problem) for pattern, problem in _LEFT_OUT.items()]


class Hunk(NamedTuple):
    start: int
    old_count: int
    has_context: bool


@dataclass
class FileDiff:
    #: The names as they are written, with any prefix. None is /dev/null, which `diff --git` never names.
    old: str | None
    new: str | None
    #: Git's extended header, such as `rename from`; None for the output of `diff`.
    headers: dict[bytes, bytes] | None
    #: What follows each name on its line. `diff -N` marks a missing file by its time.
    times: tuple[bytes, bytes] = (b"", b"")
    hunks: list[Hunk] = field(default_factory=list)
    body: list[bytes] = field(default_factory=list)
    #: Which mail of a series it is from.
    commit: int = 0

    @property
    def moves(self) -> bool:
        """Whether it is a rename or a copy, whose names have no prefix."""
        return any(key.endswith(b" from") for key in self.headers or ())

    @property
    def had_file(self) -> bool:
        return bool(self.old) and b"new file mode" not in (self.headers or ())

    @property
    def keeps_file(self) -> bool:
        return bool(self.new) and b"deleted file mode" not in (self.headers or ())

    @property
    def may_create(self) -> bool:
        from_nothing = self.headers is None and all(hunk[:2] == (0, 0) for hunk in self.hunks)
        return not self.had_file or from_nothing

    @property
    def old_blob(self) -> str | None:
        """The start of the id of the content that the diff was made from."""
        blob = (self.headers or {}).get(b"index", b"").partition(b"..")[0].decode(errors="replace")
        return blob if blob and self.had_file else None

    def written(self, old: str, new: str) -> bytes:
        """The diff as git expects it, for these paths from the repository's root."""
        lines = []
        if self.headers is not None:
            lines.append(b"diff --git %s %s\n" % (_quoted(f"a/{old}"), _quoted(f"b/{new}")))
            for key, value in self.headers.items():
                path = old if key.endswith(b" from") else new if key.endswith(b" to") else None
                lines.append(b"%s %s\n" % (key, _quoted(path) if path else value))
        if self.hunks:
            lines.append(b"--- %s%s\n" % (_quoted(f"a/{old}") if self.had_file else b"/dev/null", self.times[0]))
            lines.append(b"+++ %s%s\n" % (_quoted(f"b/{new}") if self.keeps_file else b"/dev/null", self.times[1]))
        return b"".join(lines + self.body)


def file_diffs(texts: Sequence[bytes]) -> list[FileDiff]:
    """Raises BadInput for a line that may be a change and belongs to no diff."""
    return [replace(diff, commit=commit) for commit, text in enumerate(texts) for diff in _Reader(text).diffs()]


class _Reader:
    def __init__(self, text: bytes) -> None:
        self._lines = re.findall(rb"[^\n]*\n", text)
        self._at = 0

    def diffs(self) -> Iterator[FileDiff]:
        # Words may come before the first diff, and after a mail's signature.
        in_prose = True
        compares_folders = self._line().startswith(b"diff -") and not self._line().startswith(b"diff --git")
        while line := self._line():
            if line.startswith(b"diff --git ") or self._at_names():
                yield self._git_diff() if line.startswith(b"diff") else self._plain_diff()
                in_prose = False
                continue
            self._refuse_if_left_out()
            if _SIGNATURE.fullmatch(line) and not self._line(1).startswith((b"+", b"-", b" ", b"@@")):
                in_prose = True
            elif line.startswith(b"@@ "):
                raise self._error("starts a hunk that follows no file's name, or is cut off from the hunk before")
            elif line.startswith((b"+", b"-")) and not in_prose:
                raise self._error("lies beyond the lines that its hunk counts; make the patch again")
            elif compares_folders and line.strip() and not line.startswith((b"diff -", b" ")):
                raise self._error("is not a part of a unified diff; make the patch with `diff -ruN`")
            self._at += 1

    def _git_diff(self) -> FileDiff:
        first, names, headers = self._at, self._line().removeprefix(b"diff --git ").rstrip(b"\r\n"), {}
        self._at += 1
        while found := _HEADER.fullmatch(self._line()):
            headers[found[1]] = found[2]
            self._at += 1
        self._refuse_if_left_out()
        if self._at_names() and all(name in names for name, _ in self._names() if name != b"/dev/null"):
            diff = self._plain_diff()
            diff.headers = headers
            if not (diff.old and diff.new):  # A patch written by hand often lacks this line.
                headers.setdefault(b"deleted file mode" if diff.old else b"new file mode", b"100644")
                diff.old, diff.new = _halves(names)
        else:
            diff = FileDiff(*_halves(names), headers)
            while (diff.body or self._line().startswith(b"GIT binary")) and _BINARY_DATA.fullmatch(self._line()):
                diff.body.append(self._line().rstrip(b"\r\n") + b"\n")
                self._at += 1
            diff.body += [b"\n"] if diff.body else []
        if diff.moves:
            verb = b"copy" if b"copy from" in headers else b"rename"
            diff.old, diff.new = (_unquoted(headers.get(verb + end, b"")) for end in (b" from", b" to"))
        blobs = re.findall(r"[0-9a-f]{4,}", headers.get(b"index", b"").partition(b" ")[0].decode(errors="replace"))
        has_content = any(blob.strip("0") and not _EMPTY_BLOB.startswith(blob) for blob in blobs)
        if not (diff.old and diff.new) or (not diff.body and (has_content or not headers)):
            self._at = first
            raise self._error(
                "starts a diff that is cut short, or whose header has stray characters; make the patch again"
            )
        return diff

    def _plain_diff(self) -> FileDiff:
        (old, old_time), (new, new_time) = self._names()
        diff = FileDiff(_unquoted(old), _unquoted(new), None, (old_time, new_time))
        if not (diff.old or diff.new):
            raise self._error("names no file")
        self._at += 2
        while self._line().startswith(b"@@ ") or not diff.hunks:
            self._hunk(diff)
        return diff

    def _hunk(self, diff: FileDiff) -> None:
        if not (found := _HUNK.match(self._line())):
            raise self._error("should start a hunk, with line numbers such as `@@ -4,7 +4,8 @@`")
        first, old, new = self._at, int(found[2] or 1), int(found[3] or 1)
        old_count, has_context = old, False
        self._at += 1
        while old or new or self._line().startswith(b"\\"):
            # Editors trim the space of an empty line of context.
            mark = b" " if self._line() in (b"\n", b"\r\n") else self._line()[:1]
            old, new = old - (mark in (b" ", b"-")), new - (mark in (b" ", b"+"))
            if mark not in (b" ", b"-", b"+", b"\\") or old < 0 or new < 0:
                self._at = first
                raise self._error("counts other lines than its hunk has, so the patch is cut short or was edited")
            has_context |= mark == b" "
            self._at += 1
        diff.hunks.append(Hunk(int(found[1]), old_count, has_context))
        diff.body += [b" \r\n" if line == b"\r\n" else line for line in self._lines[first : self._at]]

    def _at_names(self) -> bool:
        return self._line().startswith(b"--- ") and self._line(1).startswith(b"+++ ")

    def _names(self) -> list[tuple[bytes, bytes]]:
        found = (_NAME_AND_TIME.fullmatch(self._line(ahead)[4:_LONGEST_NAMES].rstrip(b"\r\n")) for ahead in (0, 1))
        return [(each[1], b"\t" + each[2].lstrip() if each[2] else b"") for each in found if each]

    def _line(self, ahead: int = 0) -> bytes:
        return self._lines[self._at + ahead] if self._at + ahead < len(self._lines) else b""

    def _refuse_if_left_out(self) -> None:
        for pattern, problem in _LEFT_OUT_PATTERNS:
            if pattern.match(self._line()[:_LONGEST_NAMES]):
                raise self._error(problem)

    def _error(self, problem: str) -> BadInput:
        line = self._line().decode(errors="replace").strip()[:120]
        where = f"its line `{line}`" if self._line() else "its end"
        return BadInput(f"The patch cannot be read: {where} {problem}.")


def _halves(names: bytes) -> tuple[str | None, str | None]:
    """The two names after `diff --git`. They may hold spaces, and are alike but for their prefixes."""
    spaces = [found.start() for found in re.finditer(b" ", names)]
    if not spaces:
        return None, None
    middle = spaces[len(spaces) // 2]
    return _unquoted(names[:middle]), _unquoted(names[middle + 1 :])


def _unquoted(name: bytes) -> str | None:
    if re.fullmatch(_QUOTED, name):
        try:
            name = codecs.escape_decode(name[1:-1])[0]
        except ValueError:
            raise BadInput(f"The patch cannot be read: the name {os.fsdecode(name)!a} is badly quoted.") from None
    return None if name in (b"", b"/dev/null") else os.fsdecode(name)


def _quoted(path: str) -> bytes:
    return b'"%s"' % re.sub(rb'["\\\0-\x1f]', lambda found: b"\\%03o" % found[0][0], os.fsencode(path))
