"""Files that repeat another file of the tree: compiled JavaScript, and declarations beside their code."""

import re
from collections.abc import Collection, Iterator

DECLARATIONS = (".d.ts", ".d.mts", ".d.cts", ".pyi")

_SCRIPT = re.compile(r"(.*?)(\.d\.[cm]?ts|\.[cm]?js)")
_OUTPUT_FOLDER = re.compile(r"(.*/)??(?:(?:lib|dist|build|out|esm?|cjs|umd|types)/)+(.*)")
_TYPED = (".ts", ".tsx", ".mts")
_WRITTEN = (*_TYPED, ".js", ".jsx", ".mjs", ".cjs")


def find_copies(sources: Collection[str]) -> dict[str, str]:
    """The original of each copy."""
    found = {}
    for path in sources:
        if original := next((each for each in originals_of(path) if each in sources), None):
            found[path] = original
    return found


def originals_of(path: str) -> Iterator[str]:
    """Where a file may have been made from, likeliest first."""
    if path.endswith(".pyi"):
        yield path[:-1]
    elif path.endswith(("js", "ts")) and (script := _SCRIPT.fullmatch(path)):
        if built := _OUTPUT_FOLDER.fullmatch(script[1]):
            yield from (f"{built[1] or ''}src/{built[2].removeprefix('src/')}{ending}" for ending in _WRITTEN)
        yield from (script[1] + ending for ending in (_WRITTEN if path.endswith(DECLARATIONS) else _TYPED))
