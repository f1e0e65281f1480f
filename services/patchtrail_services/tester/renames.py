"""A test that only follows a new name has not changed its expectation."""

import re
from collections.abc import Iterable, Mapping
from pathlib import PurePosixPath

from patchtrail_code import is_test_path, outline
from patchtrail_code.languages import language_of
from patchtrail_code.languages.file_roles import MAX_FILE_BYTES, is_runnable_test
from patchtrail_code.languages.syntax import parse
from patchtrail_code.languages.tokens import Token, tokens
from patchtrail_contracts.events import Analyzed
from patchtrail_runtime.job import Job
from patchtrail_services.tester.test_workspaces import ComparedWorkspaces
from patchtrail_testing.results import Statuses

#: A string that names code, such as a mock's target or a module's path. Any other may be an expected value.
_PLACE = re.compile(rb"[\w@./-]*[./][\w@./-]*")
_BEFORE_A_TITLE = re.compile(rb"""(^| )(describe|suite|it|test) \(( ['"`])?$""")
_IMPORT = re.compile("import|use_declaration")
_WORD = re.compile(rb"(\w+)")


async def followed_renames(job: Job, compared: ComparedWorkspaces) -> dict[bytes, bytes]:
    """The names that a refactor's tests replace, if its code has renamed them and nothing else in the tests differs."""
    analyzed = job.run.find(Analyzed)
    if not (analyzed and analyzed.kind == "refactor" and compared.own):
        return {}
    had: set[bytes] = set()
    has: set[bytes] = set()
    pairs: set[tuple[bytes, bytes]] = set()
    for change in job.run.workspace.changes:
        old, new = await job.trees.file(change.before), await job.trees.file(change.after)
        if not (is_test_path(change.path) or change.path in compared.own.paths):
            had |= _defined(change.path, old.content) if old else set()
            has |= _defined(change.path, new.content) if new else set()
        elif old and new and (replaced := replaced_names(change.path, old.content, new.content)) is not None:
            pairs |= replaced
        elif old or not is_runnable_test(change.path):
            return {}
    is_one_to_one = len(pairs) == len(dict(pairs)) == len({new for _, new in pairs})
    renames = {(old, new) for old, new in pairs if old in had - has and new in has - had}
    return dict(pairs) if is_one_to_one and all(_is_named_after(pair, renames) for pair in pairs - renames) else {}


def under_old_names(results: Statuses, renames: Mapping[bytes, bytes]) -> Statuses:
    """The results of the patch's tests, by the ids that the base gives them."""
    old_names = {new.decode(): old.decode() for old, new in renames.items()}

    def old_id(test: str) -> str:
        path, separator, names = test.partition("::")
        return path + separator + re.sub(r"\w+", lambda word: old_names.get(word[0], word[0]), names)

    return {old_id(test): status for test, status in results.items()}


def _is_named_after(pair: tuple[bytes, bytes], renames: Iterable[tuple[bytes, bytes]]) -> bool:
    """Whether a test's name changes as its subject's does: `test_total_is_zero` follows `total`, in any case."""
    was, now = map(_letters, pair)
    return was.startswith(b"test") and any(was.replace(_letters(a), _letters(b)) == now for a, b in renames)


def _letters(name: bytes) -> bytes:
    return name.lower().replace(b"_", b"")


def replaced_names(path: str, old: bytes, new: bytes) -> set[tuple[bytes, bytes]] | None:
    """Each name with the one in its place. None if more differs than comments, layout and the imports' order."""
    language = language_of(path, new)
    if not language or max(len(old), len(new)) > MAX_FILE_BYTES:
        return None
    trees = [parse(language, text) for text in (old, new)]
    pairs = _paired(*(tokens(language, tree) for tree in trees))
    if pairs is not None and dict(pairs).keys().isdisjoint(new for _, new in pairs):
        return pairs
    # A new name may sort to another place among the imports.
    imports = [[node for node in tree.children if _IMPORT.search(node.type)] for tree in trees]
    pairs = _paired(*(tokens(language, tree, without=its) for tree, its in zip(trees, imports, strict=True)))
    had, has = ([word for node in its for word in _WORD.findall(node.text or b"")] for its in imports)
    names = dict(pairs or ())
    return pairs if sorted(names.get(word, word) for word in had) == sorted(has) else None


def _paired(old: Iterable[Token], new: Iterable[Token]) -> set[tuple[bytes, bytes]] | None:
    before, after = ([token for token in side if token[1] != ","] for side in (old, new))
    if [token[:2] for token in before] != [token[:2] for token in after]:
        return None
    pairs: set[tuple[bytes, bytes]] = set()
    for place, ((_, kind, was), (_, _, now)) in enumerate(zip(before, after, strict=True)):
        if was == now:
            continue
        old_parts, new_parts = _WORD.split(was), _WORD.split(now)
        is_title = _BEFORE_A_TITLE.search(
            b" ".join(token[2] for token in before[max(0, place - 6) : place] if token[2])
        )
        if not (kind.endswith("identifier") or _PLACE.fullmatch(was) or is_title) or old_parts[::2] != new_parts[::2]:
            return None
        pairs |= {(one, other) for one, other in zip(old_parts, new_parts, strict=True) if one != other}
    return pairs


def _defined(path: str, content: bytes) -> set[bytes]:
    names = [symbol.name.rpartition(".")[2] for symbol in outline(path, content)] if language_of(path, content) else []
    return {name.encode() for name in (*names, PurePosixPath(path).stem)}
