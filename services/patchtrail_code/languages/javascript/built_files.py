"""Where JavaScript's compilers put their output, and so which source a built file comes from."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator

SCRIPTS = (".js", ".mjs", ".cjs")
DECLARATIONS = (".d.ts", ".d.mts", ".d.cts")
#: This many files with the names of another folder's show that a folder is built from it.
FILES_OF_A_MIRROR = 5

_SCRIPT = re.compile(r"(.*?)(\.d\.[cm]?ts|\.[cm]?js)")
OUTPUT_FOLDER = re.compile(r"(.*/)??(?:(?:lib|dist|build|out|esm?|cjs|umd|types)/)+(.*)")
_TYPED = (".ts", ".tsx", ".mts")
_WRITTEN = (*_TYPED, ".js", ".jsx", ".mjs", ".cjs")
#: A package's folder, and perhaps a folder in it that is named for a format of modules.
_FORMAT_FOLDER = re.compile(r"((?:packages/[^/]+/)?)((?:esm?|cjs|commonjs|amd|umd)/)?(.*)", re.DOTALL)


def originals(path: str) -> Iterator[str]:
    if script := _SCRIPT.fullmatch(path):
        if built := OUTPUT_FOLDER.fullmatch(script[1]):
            yield from (f"{built[1] or ''}src/{built[2].removeprefix('src/')}{ending}" for ending in _WRITTEN)
        yield from (script[1] + ending for ending in (_WRITTEN if path.endswith(DECLARATIONS) else _TYPED))


def mirrored(sources: Collection[str]) -> dict[str, str]:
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
    return {path: original for each in ordered if len(each) >= FILES_OF_A_MIRROR for path, original in each.items()}
