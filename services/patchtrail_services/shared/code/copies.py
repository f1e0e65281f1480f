"""Files that repeat others of the tree: compiled and bundled JavaScript, and declarations beside their code."""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence

DECLARATIONS = (".d.ts", ".d.mts", ".d.cts", ".pyi")
SCRIPTS = (".js", ".mjs", ".cjs")

#: What a file defines and calls, which building and bundling leave much as it is.
Names = Callable[[str], frozenset[str]]

_SCRIPT = re.compile(r"(.*?)(\.d\.[cm]?ts|\.[cm]?js)")
_OUTPUT_FOLDER = re.compile(r"(.*/)??(?:(?:lib|dist|build|out|esm?|cjs|umd|types)/)+(.*)")
_TYPED = (".ts", ".tsx", ".mts")
_WRITTEN = (*_TYPED, ".js", ".jsx", ".mjs", ".cjs")
#: A package's folder, and perhaps a folder in it that is named for a format of modules.
_FORMAT_FOLDER = re.compile(r"((?:packages/[^/]+/)?)((?:esm?|cjs|commonjs|amd|umd)/)?(.*)", re.DOTALL)
_FILES_OF_A_MIRROR = 5
_PARTS_OF_A_BUNDLE = 4
_NAMES_OF_A_PART = 3


def find_copies(sources: Collection[str], names: Names) -> dict[str, str]:
    """The original of each copy."""
    found = _mirrored(sources) | dict(_built(sources, names))
    return {path: found.get(original, original) for path, original in found.items()}


def _built(sources: Collection[str], names: Names) -> Iterator[tuple[str, str]]:
    """A folder such as `build` may hold scripts of its own, so where namesakes are few, their code must agree too."""
    outputs: defaultdict[str, dict[str, str]] = defaultdict(dict)
    for path in sources:
        if original := next((each for each in originals_of(path) if each in sources), None):
            built = _OUTPUT_FOLDER.fullmatch(path)
            outputs[path[: built.start(2)] if built else ""][path] = original
    for pairs in outputs.values():
        for path, original in pairs.items():
            is_plain = len(pairs) >= _FILES_OF_A_MIRROR or path.endswith(DECLARATIONS)
            if is_plain or _share_held(names(path), names(original)) >= 0.5:
                yield path, original


def _mirrored(sources: Collection[str]) -> dict[str, str]:
    """A package may be built into its own top folder, or once for each format. One namesake proves nothing."""
    mirrors: defaultdict[tuple[str, str], dict[str, str]] = defaultdict(dict)
    for path in sources:
        if path.endswith(SCRIPTS) and (parts := _FORMAT_FOLDER.fullmatch(path)):
            package, form, rest = parts.groups("")
            for home in ("", "lib/", "modules/", "src/") if form else ("src/",):
                stem = package + home + rest.rpartition(".")[0]
                if original := next((stem + ending for ending in _WRITTEN if stem + ending in sources), None):
                    mirrors[package + form, home][path] = original
    # Where a file has several originals, the last wins, so `src` comes last.
    ordered = (mirrors[key] for key in sorted(mirrors))
    return {path: original for each in ordered if len(each) >= _FILES_OF_A_MIRROR for path, original in each.items()}


def is_bundle(path: str, definers: Iterable[Sequence[str]], names: Names) -> bool:
    """Given, for each function of a file, the smaller files that define it too: it holds several of them whole."""
    # A function of a bundle comes from one file. One that many define is overridden, or a convention.
    parts = {part for paths in definers if len(paths) <= 2 for part in paths}
    if len(parts) < _PARTS_OF_A_BUNDLE:
        return False
    telling = (own for own in map(names, parts) if len(own) >= _NAMES_OF_A_PART)
    whole = names(path)
    return sum(_share_held(whole, own) >= 0.9 for own in telling) >= _PARTS_OF_A_BUNDLE


def _share_held(whole: frozenset[str], part: frozenset[str]) -> float:
    return len(whole & part) / len(part) if part else float(not whole)


def originals_of(path: str) -> Iterator[str]:
    """Where a file may have been made from, likeliest first."""
    if path.endswith(".pyi"):
        yield path[:-1]
    elif path.endswith(("js", "ts")) and (script := _SCRIPT.fullmatch(path)):
        if built := _OUTPUT_FOLDER.fullmatch(script[1]):
            yield from (f"{built[1] or ''}src/{built[2].removeprefix('src/')}{ending}" for ending in _WRITTEN)
        yield from (script[1] + ending for ending in (_WRITTEN if path.endswith(DECLARATIONS) else _TYPED))
