"""A test command taken apart, if it is plain enough for arguments to be added to it."""

import posixpath
import re
import shlex
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from functools import cached_property

_WORD = r"""(?:\$\([^()]*\)|[^\s'"\\;&|<>()`#]|\\.|'[^']*'|"(?:[^"\\]|\\.)*+")++"""
_PLAIN = re.compile(rf"(?:cd +(?P<folder>{_WORD}) *&& *)?(?P<words>{_WORD}(?:[ \t]+{_WORD})*)")
_SHORT_OPTION = re.compile(r"-[a-ln-z]")
_ASSIGNMENT = re.compile(r"[A-Za-z_]\w*=")


@dataclass(frozen=True)
class Invocation:
    """`[cd FOLDER &&] [VAR=value...] WORD...`. Assignments and words keep their quotes, for `sh` to expand."""

    folder: str
    assignments: tuple[str, ...]
    words: tuple[str, ...]

    @classmethod
    def parse(cls, command: str) -> "Invocation | None":
        match = _PLAIN.fullmatch(command.strip())
        if not match:
            return None
        words = re.findall(_WORD, match["words"])
        first = next((place for place, word in enumerate(words) if not _ASSIGNMENT.match(word)), None)
        folder = posixpath.normpath(_unquoted(match["folder"] or "."))
        if first is None or folder.startswith(("/", "..", "$", "~")):
            return None
        return cls(folder, tuple(words[:first]), tuple(words[first:]))

    @cached_property
    def plain(self) -> list[str]:
        return [_unquoted(word) for word in self.words]

    def after(self, *names: str) -> int | None:
        """The place that follows these consecutive words, of which the first may be given with a folder."""
        plain = self.plain
        for place, word in enumerate(plain):
            # In `tox -e pytest` the word is an option's value, not a program.
            is_value = place > 0 and _SHORT_OPTION.fullmatch(plain[place - 1]) and word.isalpha()
            if (posixpath.basename(word), *plain[place + 1 : place + len(names)]) == names and not is_value:
                return place + len(names)
        return None

    def operands(self, start: int, valued: Collection[str]) -> list[str]:
        """The words from `start` on that are neither options nor the values of the options in `valued`."""
        plain = self.plain
        return [
            word
            for place, word in enumerate(plain[start:], start)
            if not word.startswith("-") and plain[place - 1] not in valued
        ]

    def relative(self, path: str) -> str:
        """A workspace path as the command must name it."""
        path = posixpath.relpath(f"/{path}", f"/{self.folder}")
        return f"./{path}" if path.startswith("-") else path

    def in_workspace(self, path: str) -> str:
        return posixpath.normpath(posixpath.join(self.folder, path))

    def prelude(self) -> list[str]:
        """Lines that enter the folder and export the variables."""
        exports = [f"{each}; export {each.partition('=')[0]}" for each in self.assignments]
        return [f"cd {shlex.quote(f'./{self.folder}')} || exit", *exports]


def quoted(words: Iterable[str]) -> list[str]:
    return [shlex.quote(word) for word in words]


def _unquoted(word: str) -> str:
    try:
        return " ".join(shlex.split(word))
    except ValueError:  # Inside `$(...)` a quote may stand alone.
        return word
