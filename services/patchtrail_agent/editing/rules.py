"""The rules for an edit's paths and content. They do no I/O, so a draft and the patcher always agree."""

import json
import re
from collections.abc import Callable, Mapping, Sequence, Set
from dataclasses import dataclass
from typing import NamedTuple

from patchtrail_agent.editing.protected_paths import protecting_glob
from patchtrail_agent.editing.test_parts import only_adds_to_tests
from patchtrail_agent.editing.text import EditRefused, display
from patchtrail_code import syntax_error
from patchtrail_contracts.paths import path_problem
from patchtrail_contracts.redaction import MASK
from patchtrail_contracts.workspace import SYMLINK
from patchtrail_workspace.objects import SUBMODULE, File

_LFS_POINTER = b"version https://git-lfs.github.com/spec/"
_CODE = r"(?:code|file|function|method|class|module|implementation|logic|body|test|import|content|line)(?:e?s)?"
_UNCHANGED = r"(?:(?:is|are|remains?|stays?|goes)\ )?(?:unchanged|the\ same|as\ before|omitted|here)"
_PLACEHOLDER = re.compile(
    rf"""(?:\#|//|/\*|\{{/\*|<!--|--|\.\.\.|…) [\s.…(\[]*
    (?: (?:the\ )?(?:rest|remainder)(?:\ of(?:\ \w+){{0,2}}\ {_CODE}(?:\ {_UNCHANGED})? | \ {_UNCHANGED})
      | (?:keep\ )?(?:existing|remaining|previous|other|original)\ {_CODE}(?:\ {_UNCHANGED} | \ ?(?:\.\.\.|…))
      | {_CODE}\ (?:unchanged|omitted) | (?:unchanged|same\ as\ before)\ ?(?:\.\.\.|…)
    ) (?:\ for\ brevity)? [\s.…)\]*/}}>-]*
    | (?:\#|//)\ ?(?:\.\.\.|…)\ ?\(?(?:existing|unchanged|rest\ of)\b.*""",
    re.VERBOSE | re.IGNORECASE,
)


class Edit(NamedTuple):
    path: str
    before: File | None
    after: File | None


@dataclass(frozen=True)
class Policy:
    #: The project's own globs of protected paths.
    protected: Sequence[str] = ()
    #: Why a path is not this stage's to touch, or None.
    allowed: Callable[[str], str | None] = lambda _: None
    #: A person's patch may hold any words; a model's may hold no placeholder.
    by_model: bool = True
    #: The files of the reproduction, whose tests can only be added to.
    frozen: Sequence[str] = ()


def check_edits(edits: Sequence[Edit], modes: Mapping[str, str], policy: Policy) -> None:
    """Raise EditRefused unless `edits` may be made to a workspace whose paths have `modes`."""
    removed = {edit.path: edit.before for edit in edits if edit.before and not edit.after}
    for edit in edits:
        check_path(edit.path, modes, policy)
        for file in filter(None, (edit.before, edit.after)):
            check_kind(edit.path, file)
        if edit.path in policy.frozen and not keeps_frozen_tests(edit):
            raise EditRefused(f"{edit.path} holds frozen tests. You may add to them, but not change or remove a line.")
        if edit.after and edit.after.mode != SYMLINK:
            # A new file may be a renamed one, and is not to blame for what that already held.
            origins = [edit.before] if edit.before else list(removed.values())
            if policy.by_model:
                _check_placeholders(edit.path, edit.after, origins)
            _check_syntax(edit.path, edit.after, origins)
    if created := [edit.path for edit in edits if edit.after and not edit.before]:
        _check_new_paths(created, modes.keys() - removed.keys())


def keeps_frozen_tests(edit: Edit) -> bool:
    if not (edit.before and edit.after):
        return edit.before == edit.after
    return only_adds_to_tests(edit.path, edit.before.content, edit.after.content)


def check_path(path: str, modes: Mapping[str, str], policy: Policy) -> None:
    if problem := path_problem(path):
        raise EditRefused(f"The path {path[:200]!r} {problem}.")
    for place in (*_folders(path), path):
        if modes.get(place) == SYMLINK:
            raise EditRefused(f"{place} is a symbolic link; edit the file that it leads to by that file's own path.")
        if modes.get(place) == SUBMODULE:
            raise EditRefused(f"{place} is a submodule, which belongs to another repository.")
    if glob := protecting_glob(path, policy.protected):
        raise EditRefused(f"{path} is protected (by {glob!r}), so a patch may not change it.")
    if reason := policy.allowed(path):
        raise EditRefused(reason if path in reason else f"{path} may not be changed here: {reason}")


def check_kind(path: str, file: File) -> None:
    if file.content.startswith(_LFS_POINTER):
        raise EditRefused(f"{path} is a Git LFS pointer; its content is not in the repository.")


def _folders(path: str) -> list[str]:
    return [path[:at] for at, letter in enumerate(path) if letter == "/"]


def _check_new_paths(created: Sequence[str], existing: Set[str]) -> None:
    files = {path.casefold(): path for path in existing}
    parents = {path.rpartition("/")[0] for path in (*existing, *created)}
    folders = {folder for parent in parents for folder in _folders(f"{parent}/")}
    for path in created:
        if path in folders:
            raise EditRefused(f"{path} is a folder.")
        if blocker := next((folder for folder in _folders(path) if folder in existing), None):
            raise EditRefused(f"{path} cannot be made, because {blocker} is a file.")
        if (twin := files.setdefault(path.casefold(), path)) != path:
            raise EditRefused(f"{path} differs from {twin} only in case, which some file systems cannot tell apart.")


def _check_placeholders(path: str, file: File, origins: Sequence[File]) -> None:
    if file.content.count(MASK.encode()) > sum(origin.content.count(MASK.encode()) for origin in origins):
        raise EditRefused(f"{MASK} stands for a hidden secret and may not be written to {path}; edit around it.")
    known = {line.strip() for origin in origins for line in display(origin.content).split("\n")}
    for line in map(str.strip, display(file.content).split("\n")):
        if line not in known and len(line) < 200 and _PLACEHOLDER.fullmatch(line):
            raise EditRefused(
                f"{line!r} is a placeholder, and would be written to {path} as it stands. "
                "Write the code in full, or search for less so that the rest stays untouched."
            )


def _check_syntax(path: str, file: File, origins: Sequence[File]) -> None:
    error = _syntax_error(path, file.content)
    if error and not any(_syntax_error(path, origin.content) for origin in origins):
        raise EditRefused(f"The edit would break the syntax of {path} ({error}). Each edit must leave it whole.")


def _syntax_error(path: str, content: bytes) -> str | None:
    if not path.endswith(".ipynb"):
        return syntax_error(path, content)
    try:
        json.loads(content)
    except (ValueError, RecursionError) as error:
        return f"a notebook is JSON: {error}"
    return None
