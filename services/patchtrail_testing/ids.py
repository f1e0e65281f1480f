"""Test ids. Every runner spells them `path::Class::test`, and a shorter id stands for all that it begins."""

import posixpath
import re
from collections.abc import Collection, Iterable, Iterator

from patchtrail_code.languages import FILES, LANGUAGES
from patchtrail_contracts.sandbox import WORKSPACE

EVERYTHING = "."
_DOTTED = [language.test_ids for language in LANGUAGES if language.test_ids]
_WITH_PARAMETERS = tuple(each.suffix for each in _DOTTED if each.has_parameters)
_MODULE_FILES = tuple(each.suffix for each in _DOTTED if not each.is_file_a_class)
CLASS_FILES = tuple(each.suffix for each in _DOTTED if each.is_file_a_class)
_UNITTEST_TITLE = re.compile(r"(\w+) \(([\w.]+?)(?:\.\1)?\)")


def file_of(test: str) -> str:
    return test.partition("::")[0]


def files_of(tests: Iterable[str]) -> list[str]:
    return sorted({file_of(test) for test in tests})


def names_of(test: str) -> list[str]:
    return without_parameters(test).split("::")[1:]


def without_parameters(test: str) -> str:
    path, separator, names = test.partition("::")
    return path + separator + (names.partition("[")[0] if path.endswith(_WITH_PARAMETERS) else names)


def short_name(test: str) -> str:
    """The last name of an id, with its parameters, which may hold `::` and brackets."""
    plain = without_parameters(test)
    return plain.rpartition("::")[2] + test.removeprefix(plain)


def covers(target: str, test: str) -> bool:
    return target in (EVERYTHING, test) or test.startswith((f"{target}::", f"{target}[", f"{target}/"))


def overlap(one: str, other: str) -> bool:
    return covers(one, other) or covers(other, one)


def parents(test: str) -> Iterator[str]:
    """The function, class, file and folders of a test, innermost first."""
    parent = without_parameters(test)
    while parent != EVERYTHING:
        if parent != test:
            yield parent
        parent = parent.rpartition("::")[0] or parent.rpartition("/")[0] or EVERYTHING
    yield EVERYTHING


def in_workspace(path: str) -> str:
    return posixpath.normpath(path.removeprefix(f"{WORKSPACE}/"))


def ending(suffix: str, paths: Iterable[str]) -> str | None:
    """The shortest path whose last components are `suffix`."""
    return min((path for path in paths if path == suffix or path.endswith(f"/{suffix}")), key=len, default=None)


def module_file(name: str, paths: Collection[str]) -> str | None:
    """The file of a module or a package, given its dotted name."""
    stem = name.replace(".", "/")
    return _first_ending((stem + suffix for suffix in _MODULE_FILES), paths) or _package_file(stem, paths)


def has_module(name: str, paths: Iterable[str]) -> bool:
    """Whether any folder or module has this name."""
    files = {name, *(name + suffix for suffix in _MODULE_FILES)}
    return any(name in path.split("/") or posixpath.basename(path) in files for path in paths)


def _package_file(stem: str, paths: Collection[str]) -> str | None:
    return _first_ending((f"{stem}/{marker}" for marker in FILES.package_markers), paths)


def _first_ending(suffixes: Iterable[str], paths: Collection[str]) -> str | None:
    return next(filter(None, (ending(suffix, paths) for suffix in suffixes)), None)


def from_dotted(name: str, paths: Collection[str]) -> str | None:
    """The id for a dotted name: a Python package, module or test, or a Java class or method."""
    parts = re.split(r"[.#$]|::", name)
    for length in range(len(parts), 0, -1):
        stem = "/".join(parts[:length])
        if path := _first_ending((stem + each.suffix for each in _DOTTED), paths):
            own_class = [parts[length - 1]] if path.endswith(CLASS_FILES) and parts[length:] else []
            return "::".join([path, *own_class, *parts[length:]])
        if length == len(parts) and (package := _package_file(stem, paths)):
            return posixpath.dirname(package)
    return None


def resolve(target: str, paths: Collection[str]) -> str | None:
    """The id of a file, folder or test, also when it is given in a runner's own spelling."""
    target = target.strip()
    if title := _UNITTEST_TITLE.fullmatch(target):
        target = f"{title[2]}.{title[1]}"
    path, separator, names = target.partition("::")
    path = in_workspace(path)
    if path == EVERYTHING:
        return path
    if found := path if path in paths else ending(path, paths):
        if found.endswith(_MODULE_FILES):
            head, bracket, parameters = names.partition("[")
            names = head.replace(".", "::") + bracket + parameters
        return found + separator + names
    if any(each.startswith(f"{path}/") for each in paths):
        return path
    return None if "/" in target or path.endswith(_MODULE_FILES) else from_dotted(target, paths)
