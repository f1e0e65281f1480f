"""Files that repeat others of the tree: compiled and bundled JavaScript, and declarations beside their code."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence

from patchtrail_code.index import terms
from patchtrail_code.languages import FILES, language_of
from patchtrail_code.languages.facts import Facts, bare
from patchtrail_code.languages.javascript.built_files import FILES_OF_A_MIRROR, OUTPUT_FOLDER, mirrored

FactsOf = Callable[[str], Facts]

_NAMES_OF_A_PART = 6


def find_copies(sources: Collection[str], facts: FactsOf, read: Callable[[str], bytes]) -> dict[str, str]:
    """The original of each copy."""
    found = mirrored(sources) | dict(_built(sources, facts, read))
    return {path: found.get(original, original) for path, original in found.items()}


def _built(sources: Collection[str], facts: FactsOf, read: Callable[[str], bytes]) -> Iterator[tuple[str, str]]:
    """A folder such as `build` may hold scripts of its own, so if few file names match, the code must match too."""
    outputs: defaultdict[str, dict[str, str]] = defaultdict(dict)
    for path in sources:
        if original := next((each for each in originals_of(path) if each in sources), None):
            built = OUTPUT_FOLDER.fullmatch(path)
            outputs[path[: built.start(2)] if built else ""][path] = original
    for pairs in outputs.values():
        for path, original in pairs.items():
            if (
                len(pairs) >= FILES_OF_A_MIRROR
                or path.endswith(FILES.declarations)
                or _agrees(read(path), facts(original))
            ):
                yield path, original


def _agrees(copy: bytes, original: Facts) -> bool:
    defined = {name.encode() for name in _defined(original)}
    return 2 * len(defined.intersection(terms.tokens(copy))) >= len(defined)


def is_bundle(path: str, definers: Sequence[Sequence[str]], facts: FactsOf) -> bool:
    """Given, for each function of a file, the smaller files that define it too: it holds several of them whole."""
    # A function of a bundle comes from one file. One that many define is overridden, or a convention.
    repeated = [paths for paths in definers if 0 < len(paths) <= 2]
    # What is not repeated may be a bundle's dependencies, or a sign that the file is written by hand.
    needed = 2 if len(repeated) >= 0.7 * len(definers) else 4
    if len(parts := set().union(*repeated)) < needed:
        return False
    whole = _names(facts(path))
    large_parts = (names for names in map(_names, map(facts, parts)) if len(names) >= _NAMES_OF_A_PART)
    return sum(len(names & whole) >= 0.9 * len(names) for names in large_parts) >= needed


def _names(facts: Facts) -> set[str]:
    return _defined(facts) | {bare(reference.callee) for reference in facts.references}


def _defined(facts: Facts) -> set[str]:
    """Without classes, since they include the types that compiling drops."""
    return {bare(definition.name) for definition in facts.definitions if definition.kind != "class"}


def originals_of(path: str) -> Iterable[str]:
    """Where a file may have been made from, likeliest first."""
    language = language_of(path)
    return language.originals(path) if language else ()
