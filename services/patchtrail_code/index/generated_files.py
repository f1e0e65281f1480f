"""Files that repeat others of the tree: compiled and bundled JavaScript, and declarations beside their code."""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence

from patchtrail_code.index import terms
from patchtrail_code.languages.facts import Facts, bare

DECLARATIONS = (".d.ts", ".d.mts", ".d.cts", ".pyi")
SCRIPTS = (".js", ".mjs", ".cjs")

FactsOf = Callable[[str], Facts]

_SCRIPT = re.compile(r"(.*?)(\.d\.[cm]?ts|\.[cm]?js)")
_OUTPUT_FOLDER = re.compile(r"(.*/)??(?:(?:lib|dist|build|out|esm?|cjs|umd|types)/)+(.*)")
_TYPED = (".ts", ".tsx", ".mts")
_WRITTEN = (*_TYPED, ".js", ".jsx", ".mjs", ".cjs")
#: A package's folder, and perhaps a folder in it that is named for a format of modules.
_FORMAT_FOLDER = re.compile(r"((?:packages/[^/]+/)?)((?:esm?|cjs|commonjs|amd|umd)/)?(.*)", re.DOTALL)
_FILES_OF_A_MIRROR = 5
_NAMES_OF_A_PART = 6


def find_copies(sources: Collection[str], facts: FactsOf, read: Callable[[str], bytes]) -> dict[str, str]:
    """The original of each copy."""
    found = _mirrored(sources) | dict(_built(sources, facts, read))
    return {path: found.get(original, original) for path, original in found.items()}


def _built(sources: Collection[str], facts: FactsOf, read: Callable[[str], bytes]) -> Iterator[tuple[str, str]]:
    """A folder such as `build` may hold scripts of its own, so where namesakes are few, their code must agree too."""
    outputs: defaultdict[str, dict[str, str]] = defaultdict(dict)
    for path in sources:
        if original := next((each for each in originals_of(path) if each in sources), None):
            built = _OUTPUT_FOLDER.fullmatch(path)
            outputs[path[: built.start(2)] if built else ""][path] = original
    for pairs in outputs.values():
        for path, original in pairs.items():
            if len(pairs) >= _FILES_OF_A_MIRROR or path.endswith(DECLARATIONS) or _agrees(read(path), facts(original)):
                yield path, original


def _agrees(copy: bytes, original: Facts) -> bool:
    defined = {name.encode() for name in _defined(original)}
    return 2 * len(defined.intersection(terms.tokens(copy))) >= len(defined)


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


def is_bundle(path: str, definers: Sequence[Sequence[str]], facts: FactsOf) -> bool:
    """Given, for each function of a file, the smaller files that define it too: it holds several of them whole."""
    # A function of a bundle comes from one file. One that many define is overridden, or a convention.
    repeated = [paths for paths in definers if 0 < len(paths) <= 2]
    # What is not repeated may be a bundle's dependencies, or a sign that the file is written by hand.
    needed = 2 if len(repeated) >= 0.7 * len(definers) else 4
    if len(parts := set().union(*repeated)) < needed:
        return False
    whole = _names(facts(path))
    telling = (names for names in map(_names, map(facts, parts)) if len(names) >= _NAMES_OF_A_PART)
    return sum(len(names & whole) >= 0.9 * len(names) for names in telling) >= needed


def _names(facts: Facts) -> set[str]:
    return _defined(facts) | {bare(reference.callee) for reference in facts.references}


def _defined(facts: Facts) -> set[str]:
    """Without classes, since they include the types that compiling drops."""
    return {bare(definition.name) for definition in facts.definitions if definition.kind != "class"}


def originals_of(path: str) -> Iterator[str]:
    """Where a file may have been made from, likeliest first."""
    if path.endswith(".pyi"):
        yield path[:-1]
    elif path.endswith(("js", "ts")) and (script := _SCRIPT.fullmatch(path)):
        if built := _OUTPUT_FOLDER.fullmatch(script[1]):
            yield from (f"{built[1] or ''}src/{built[2].removeprefix('src/')}{ending}" for ending in _WRITTEN)
        yield from (script[1] + ending for ending in (_WRITTEN if path.endswith(DECLARATIONS) else _TYPED))
