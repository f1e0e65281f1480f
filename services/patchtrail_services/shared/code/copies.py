"""Files that repeat others of the tree: compiled and bundled JavaScript, and declarations beside their code."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence

DECLARATIONS = (".d.ts", ".d.mts", ".d.cts", ".pyi")
SCRIPTS = (".js", ".mjs", ".cjs")

_SCRIPT = re.compile(r"(.*?)(\.d\.[cm]?ts|\.[cm]?js)")
_OUTPUT_FOLDER = re.compile(r"(.*/)??(?:(?:lib|dist|build|out|esm?|cjs|umd|types)/)+(.*)")
_TYPED = (".ts", ".tsx", ".mts")
_WRITTEN = (*_TYPED, ".js", ".jsx", ".mjs", ".cjs")
#: A package's folder, and perhaps a folder in it that is named for a format of modules.
_FORMAT_FOLDER = re.compile(r"((?:packages/[^/]+/)?)((?:esm?|cjs|commonjs|amd|umd)/)?(.*)", re.DOTALL)
_FILES_OF_A_MIRROR = 5
_NAMES_OF_A_BUNDLE = 15


def find_copies(sources: Collection[str]) -> dict[str, str]:
    """The original of each copy."""
    found = _mirrored(sources)
    for path in sources:
        if original := next((each for each in originals_of(path) if each in sources), None):
            found[path] = original
    return {path: found.get(original, original) for path, original in found.items()}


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


def is_bundle(definers: Sequence[Collection[str]]) -> bool:
    """Given, for each function of a file, the smaller files that define it too: most are, and not all in one."""
    repeated = sum(map(bool, definers))
    if repeated < max(_NAMES_OF_A_BUNDLE, 0.7 * len(definers)):
        return False
    return max(Counter(path for paths in definers for path in paths).values()) < 0.8 * repeated


def originals_of(path: str) -> Iterator[str]:
    """Where a file may have been made from, likeliest first."""
    if path.endswith(".pyi"):
        yield path[:-1]
    elif path.endswith(("js", "ts")) and (script := _SCRIPT.fullmatch(path)):
        if built := _OUTPUT_FOLDER.fullmatch(script[1]):
            yield from (f"{built[1] or ''}src/{built[2].removeprefix('src/')}{ending}" for ending in _WRITTEN)
        yield from (script[1] + ending for ending in (_WRITTEN if path.endswith(DECLARATIONS) else _TYPED))
