"""Which tests a change can reach, most likely first.

In a large project nearly every test imports nearly everything, so reachability selects them all. Instead the change
spreads up the call graph, fading at each step, and a test scores by how rare the affected names are that it uses.
"""

import heapq
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import lru_cache
from math import log

from patchtrail_code.graph.call_graph import Graph, module_name
from patchtrail_code.index import terms
from patchtrail_code.index.bm25 import path_scores, score_scale, word_scores
from patchtrail_code.index.corpus import Corpus, rarity
from patchtrail_code.languages import FILES, manifest_of
from patchtrail_code.languages.facts import bare, owner_of
from patchtrail_code.languages.file_roles import is_prose
from patchtrail_contracts.search_results import Symbol

MAX_TESTS = 200
_MAX_SYMBOLS = 60
_MOST_NAMING = 10
_FAINT = 0.1
_MAX_DEPTH = 5
_FILES_PER_SYMBOL = 40
_FADE = {"certain": 0.7, "likely": 0.65, "possible": 0.4}
_GENERIC = frozenset(terms.terms("test tests spec src lib main java py js ts go rs init index unittest"))

Changes = Mapping[str, Sequence[tuple[int, int]]]


@lru_cache(maxsize=1 << 17)
def _path_terms(path: str) -> tuple[frozenset[str], frozenset[str]]:
    return terms.parts(module_name(path)) - _GENERIC, terms.parts(path.rpartition(".")[0]) - _GENERIC


def name_likeness(source: str, test: str) -> float:
    """From 0 to 1, how much a test's path says that it is about a source file."""
    (name, path), (test_name, test_path) = _path_terms(source), _path_terms(test)
    if path.isdisjoint(test_path):
        return 0
    same_name = len(name & test_name) / max(1, len(name | test_name))
    return (
        0.35 * same_name
        + 0.25 * len(name & test_path) / max(1, len(name))
        + 0.4 * len(path & test_path) / len(path | test_path)
    )


def changed_symbols(graph: Graph, path: str, ranges: Sequence[tuple[int, int]]) -> list[Symbol]:
    """The innermost definitions in each range; a change outside all of them may affect any."""
    symbols = graph.symbols(path)
    found: list[Symbol] = []
    for first, last in ranges or [(0, 0)]:
        first, last = sorted((first, last))
        touched = [symbol for symbol in symbols if symbol.start <= last and first <= symbol.end]
        owners = {owner_of(symbol.name) for symbol in touched if symbol.kind == "method"}
        found += [each for each in touched if each.name not in owners] or [s for s in symbols if "." not in s.name]
    return list(dict.fromkeys(found))


def spread(graph: Graph, changed: Sequence[Symbol], budget: int) -> Iterator[tuple[Symbol, float, Symbol]]:
    """The changed symbols and their callers, strongest first, each with its strength and the change it comes from."""
    queue = [(-1.0, order, 0, symbol, symbol) for order, symbol in enumerate(changed)]
    seen = set(changed)
    for step in range(3 * budget):
        if not queue:
            return
        negated, _, depth, symbol, origin = heapq.heappop(queue)
        yield symbol, -negated, origin
        if depth == _MAX_DEPTH or step >= budget or symbol.kind == "module":
            continue
        calls = graph.callers(symbol, source_files=_FILES_PER_SYMBOL, test_files=0)
        users = {call.caller: _FADE[call.certainty] for call in reversed(calls)}
        users |= {
            each: 0.45 if each.kind == "class" else 0.6
            for each in _uses_without_calling(graph, symbol)
            if each not in users
        }
        for user, fade in users.items():
            if user not in seen:
                seen.add(user)
                heapq.heappush(queue, (negated * fade / len(users) ** 0.25, len(seen), depth + 1, user, origin))


def reached_names(graph: Graph, changed: Changes) -> tuple[str, ...]:
    """The names by which a test would use the changed code, or else its callers, nearest first."""
    symbols = [symbol for path, ranges in changed.items() for symbol in changed_symbols(graph, path, ranges)]
    names = (bare(symbol.name) for symbol, _, _ in spread(graph, symbols, _MOST_NAMING))
    return tuple(dict.fromkeys(name for name in names if not name.startswith("__")))


def _uses_without_calling(graph: Graph, symbol: Symbol) -> Iterator[Symbol]:
    """What encloses a symbol, and what names a property, callback or constant in its own file."""
    symbols, name = graph.symbols(symbol.path), bare(symbol.name).encode()
    yield from (each for each in symbols if each.name == owner_of(symbol.name))
    if name.startswith(b"__"):
        return
    for number, line in enumerate(graph.corpus.read(symbol.path).split(b"\n"), 1):
        if name in line and name + b"(" not in line and name in terms.tokens(line):
            yield from [each for each in symbols if each.start <= number <= each.end][-1:]


def tests_for(graph: Graph, changed: Changes, *, quick: bool = False) -> list[tuple[str, str]]:
    """A quick answer follows fewer callers and parses no test."""
    corpus, budget = graph.corpus, 5 if quick else _MAX_SYMBOLS
    reasons: defaultdict[str, dict[str, float]] = defaultdict(dict)

    def credit(test: str, value: float, reason: str) -> None:
        reasons[test][reason] = max(value, reasons[test].get(reason, 0))

    symbols = [symbol for path, ranges in changed.items() for symbol in changed_symbols(graph, path, ranges)]
    reached = dict.fromkeys(changed, 1.0)
    for symbol, strength, origin in spread(graph, symbols, budget):
        reached.setdefault(symbol.path, strength)
        through = "" if symbol == origin else f", which reaches {origin.name}"
        for test, value, name in tests_naming(graph, symbol):
            credit(test, strength * value, f"uses {name}{through if name == symbol.name else ''}")

    for symbol in symbols[: budget // 5]:
        for test, value in _alike(corpus, symbol):
            credit(test, value, f"reads like {symbol.name}")

    for path, strength in list(reached.items())[: len(changed) + budget]:
        relation = "" if path in changed else ", which uses the change"
        folder, _, name = path.rpartition("/")
        if path in corpus.tests:
            credit(path, 10 * strength, "is changed itself" if path in changed else "uses the change")
        for test in corpus.tests:
            if (likeness := name_likeness(path, test)) > 0.2:
                credit(test, 0.8 * strength * likeness**2, f"is named like {path}{relation}")
            if path in changed and test.startswith(f"{folder}/" if folder else "") and test != path:
                if corpus.roles.get(path) == "test" or name == "conftest.py":
                    credit(test, 0.5, f"lies under the folder of {path}")
                elif test.rpartition("/")[0] == folder:
                    credit(test, 0.3, f"lies beside {path}")
        if path in changed:
            for test in () if quick else _importers(graph, path):
                credit(test, 0.4, f"imports {path}")
            if path not in corpus.sources:
                for test in corpus.mentioning(module_name(path)).keys() & corpus.tests:
                    credit(test, 0.2, f"names {module_name(path)}")

    def total(test: str) -> float:
        values = sorted(reasons[test].values(), reverse=True)
        return sum(value / rank for rank, value in enumerate(values, 1))

    ranked = sorted(reasons, key=lambda test: (-total(test), test))[:MAX_TESTS]
    return [(test, max(reasons[test], key=reasons[test].__getitem__)) for test in ranked]


def reached_tests(graph: Graph, changed: Changes, tests: Iterable[str]) -> set[str]:
    """Those of `tests` that import a changed file at any depth, or that name it. In doubt, a test is reached."""
    corpus, paths = graph.corpus, {path for path in changed if not is_prose(path)}
    if any(manifest_of(path) or path.endswith(FILES.fixtures) for path in paths):
        return set(tests)
    # A script or a data file is not imported, so whatever names it stands for it.
    naming = {path: corpus.mentioning(module_name(path)).keys() for path in paths}
    reached = paths.union(*(naming[path] for path in paths if path not in corpus.sources))

    def reaches(test: str) -> bool:
        seen, waiting = {test}, [test]
        while waiting and reached.isdisjoint(seen):
            path = waiting.pop()
            imported = graph.imported_files(path) if path in corpus.sources or path in corpus.tests else frozenset()
            # Importing a module runs the packages around it, and its re-exports.
            around = {f"{path.rpartition('/')[0]}/{marker}" for marker in FILES.package_markers} & corpus.sources
            waiting += (imported | around) - seen
            seen |= imported | around
        return not reached.isdisjoint(seen) or any(test in holders for holders in naming.values())

    return set(filter(reaches, tests))


def tests_naming(graph: Graph, symbol: Symbol) -> Iterator[tuple[str, float, str]]:
    """Tests that name a symbol or its class, each with how telling that is."""
    corpus = graph.corpus
    name, owner = bare(symbol.name), bare(owner_of(symbol.name))
    with_owner = corpus.mentioning(owner or module_name(symbol.path))
    is_implicit = name.startswith("__") or name in ("constructor", owner)
    namesakes = max(1, len(corpus.defining(name)))
    for word, share in ((name, 0 if is_implicit and owner else 1), (owner, 0.8 if is_implicit else 0.45)):
        holders = corpus.mentioning(word) if word and share else {}
        tests = holders.keys() & corpus.tests
        telling = share * rarity(len(tests), len(corpus.tests) + 1) / rarity(1, len(corpus.tests) + 1)
        for test in tests:
            surety = 1 if word == owner else namesakes ** (-0.2 if test in with_owner else -0.6)
            yield (
                test,
                telling * surety * min(1.5, 0.7 + log(holders[test]) / 5),
                symbol.name if word == name else owner,
            )


def _alike(corpus: Corpus, symbol: Symbol) -> Iterator[tuple[str, float]]:
    """Frameworks call much of their code by registry or by a built name, which only shared words reveal."""
    own = terms.count_terms(f"{symbol.name} {bare(symbol.name)} {module_name(symbol.path)}")
    place = dict.fromkeys(terms.terms(symbol.path.rpartition(".")[0]), 0.6) | dict.fromkeys(own, 1.0)
    body = b"\n".join(corpus.read(symbol.path).split(b"\n")[symbol.start - 1 : symbol.end])
    said = {term: 0.3 for term, _ in terms.count_terms(body).most_common(40)} | place
    scores: defaultdict[str, float] = defaultdict(float)
    for share, table in (
        (0.9, word_scores(corpus, said, corpus.tests)),
        (0.7, path_scores(corpus, place, corpus.tests)),
    ):
        scale = score_scale(table.values())
        for test, score in table.items():
            scores[test] += share * (score / scale) ** 2
    return ((test, score) for test, score in scores.items() if score > _FAINT)


def _importers(graph: Graph, path: str) -> Iterator[str]:
    """Only the likeliest tests are parsed to see what they import."""
    corpus = graph.corpus
    holders = corpus.mentioning(module_name(path).rpartition("-")[2]).keys() & corpus.tests
    likeliest = sorted(holders, key=lambda test: (-name_likeness(path, test), test))[:12]
    return (test for test in likeliest if path in graph.imported_files(test))
