"""Which files a stage may change."""

import re
from collections.abc import Callable, Iterable, Sequence
from fnmatch import fnmatchcase

from patchtrail_code import is_test_path
from patchtrail_code.languages import language_of
from patchtrail_contracts.artifacts import Draft, TaskNode, Widening
from patchtrail_testing import is_test_config

_CHANGELOG = re.compile(
    r"(^|/)(change(s|log)|history|news|release[-_]?notes|whats_?new)(\.(md|rst|txt|adoc))?$"
    r"|(^|/)(\.changeset|change(s|log)(\.d)?|news(\.d|fragments)?|release[-_]?notes|whats_?new)/.*\.(md|rst|txt|ya?ml)$",
    re.IGNORECASE,
)
_TEST_DATA = re.compile(r"(^|/)[_.]*(tests?|test[-_]?(data|cases)|fixtures?|snapshots?|goldens?|specs?)_*/|\.snap$")


def is_test_file(path: str) -> bool:
    """A test, or data that tests read, wherever the project keeps that. Test configuration is neither."""
    is_data = bool(_TEST_DATA.search(path)) and not language_of(path)
    return (is_test_path(path) or is_data) and not is_test_config(path)


def is_changelog(path: str) -> bool:
    return bool(_CHANGELOG.search(path))


def goes_with_any_change(path: str) -> bool:
    """Tests and a changelog entry need no place in the plan."""
    return is_test_file(path) or is_changelog(path)


def is_accounted_for(path: str, node: TaskNode, draft: Draft) -> bool:
    return path in node.files or goes_with_any_change(path) or any(path in each.paths for each in draft.widened)


class Scope:
    def __init__(
        self,
        closed: Callable[[str], str | None],
        files: Sequence[str] = (),
        is_open: Callable[[str], bool] = lambda _: True,
        frozen: Sequence[str] = (),
    ) -> None:
        """`closed` says why a path can never be changed here. One that is not open nor among `files` needs a reason."""
        self.closed, self.files, self._is_open = closed, files, is_open
        #: The tests in these files can only be added to.
        self.frozen = frozen
        #: Each holds globs and folders, as the model gave them.
        self._widenings: list[Widening] = []

    def refusal(self, path: str) -> str | None:
        if reason := self.closed(path):
            return reason
        if self._is_open(path) or self.names(path):
            return None
        return f"your node may change only {', '.join(self.files)}; if the change needs this file, call widen first"

    def names(self, path: str) -> bool:
        """Whether the plan or the model has asked for this very file."""
        return path in self.files or self._widening_of(path) is not None

    def widen(self, patterns: Iterable[str], reason: str) -> None:
        self._widenings.append(Widening(tuple(pattern.removeprefix("./") for pattern in patterns), reason))

    def widened(self, changed: Iterable[str]) -> tuple[Widening, ...]:
        """Each reason that was given, with the changed files that it stands for."""
        by_reason: dict[str, list[str]] = {}
        for path in changed:
            if path not in self.files and (widening := self._widening_of(path)):
                by_reason.setdefault(widening.reason, []).append(path)
        return tuple(Widening(tuple(paths), reason) for reason, paths in by_reason.items())

    def _widening_of(self, path: str) -> Widening | None:
        return next((each for each in self._widenings if any(_covers(pattern, path) for pattern in each.paths)), None)


def _covers(pattern: str, path: str) -> bool:
    is_inside = f"{path}/".startswith(f"{pattern.rstrip('/')}/")
    return is_inside or any(fnmatchcase(path, glob) for glob in (pattern, pattern.replace("**/", "")))
