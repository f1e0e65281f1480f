"""The call graph, worked out on demand: the word index says which files can hold an edge, and only those are read."""

from collections.abc import Iterator
from functools import lru_cache

from patchtrail_code.graph.name_resolution import Defined, Module, Resolver, Target
from patchtrail_code.index.corpus import Corpus
from patchtrail_code.languages import FILES, language_of
from patchtrail_code.languages.facts import Reference, bare, owner_of
from patchtrail_contracts.search_results import Call, Certainty, Symbol

MAX_SOURCE_FILES = 400
MAX_TEST_FILES = 60
#: A call on an unknown receiver may mean a method only if no more files than this define one of that name.
_MAX_NAMESAKES = 3
_ORDER = {"certain": 0, "likely": 1, "possible": 2}


class Graph:
    def __init__(self, corpus: Corpus) -> None:
        self.corpus = corpus
        self.resolver = Resolver(corpus)
        self.target = lru_cache(maxsize=1 << 15)(self._called)
        self.imported_files = lru_cache(maxsize=2048)(self._imported_files)

    def symbols(self, path: str) -> list[Symbol]:
        return [definition.at(path) for definition in self.corpus.facts(path).definitions]

    def find(self, name: str, *, test_files: int = MAX_TEST_FILES) -> list[Symbol]:
        name = name.replace("::", ".").removesuffix("()")
        paths = sorted(self.corpus.defining(name)) + self._holders(bare(name), bare(owner_of(name)), 0, test_files)
        found = [symbol for path in paths for symbol in self.symbols(path) if f".{symbol.name}".endswith(f".{name}")]
        if found or "." not in name:
            return found
        module, _, rest = name.partition(".")
        return [symbol for symbol in self.find(rest, test_files=test_files) if module in symbol.path]

    def ancestry(self, method: Symbol) -> list[tuple[str, str]]:
        """The path and name of a method's class, and then of those that it inherits from."""
        owner = self.resolver.owner(method.path, method.name)
        return [(each.path, each.definition.name) for each in self.resolver.lineage(owner)] if owner else []

    def callees(self, symbol: Symbol) -> list[Call]:
        calls = []
        for reference in self.corpus.facts(symbol.path).references:
            if symbol.start <= reference.line <= symbol.end:
                target = self.target(reference.callee, symbol.path, reference.scope)
                if isinstance(target, Defined) and target.definition.start:
                    callee = target.definition.at(target.path)
                    calls.append(Call(symbol, callee, reference.line, "likely" if target.inferred else "certain"))
                elif target is None and (guess := self._only_method(reference.callee)):
                    calls.append(Call(symbol, guess, reference.line, "possible"))
        return calls

    def callers(
        self, symbol: Symbol, *, source_files: int = MAX_SOURCE_FILES, test_files: int = MAX_TEST_FILES
    ) -> list[Call]:
        """The most certain come first. For a common name, files that also name its class or module are preferred."""
        language = language_of(symbol.path)
        owner = bare(owner_of(symbol.name))
        names = [bare(symbol.name)]
        if language and owner and names[0] in (language.constructor, owner):
            names = list(dict.fromkeys([owner, *names]))
            identities = {symbol.name, owner_of(symbol.name)}
        else:
            identities = {symbol.name}
        calls = [
            Call(self._caller(path, reference), symbol, reference.line, certainty)
            for path, reference in self._references(symbol, names, source_files, test_files)
            if (certainty := self._certainty(reference, path, symbol, identities))
        ]
        return sorted(
            set(calls), key=lambda call: (_ORDER[call.certainty], call.caller.path, call.line, call.caller.name)
        )

    def _references(
        self, symbol: Symbol, names: list[str], sources: int, tests: int
    ) -> Iterator[tuple[str, Reference]]:
        """Calls that are spelled like the symbol, or like an alias of it."""
        module = module_name(symbol.path)
        context = bare(owner_of(symbol.name)) or module
        paths = [symbol.path, *(path for name in names for path in self._holders(name, context, sources, tests))]
        spellings = set(names)
        exports = self.corpus.facts(symbol.path).imports
        is_default = symbol.name == "default" or any(i.alias == "default" and i.name in names for i in exports)
        if is_default:
            paths += self._holders(module, context, sources, tests)
        seen = set()
        for path in paths:
            if path in seen:
                continue
            seen.add(path)
            for item in self.corpus.facts(path).imports:
                if item.alias not in (*spellings, "") and (
                    item.name in spellings or (is_default and item.name in ("", "default"))
                ):
                    found = self._called(item.alias, path, "")
                    if isinstance(found, Defined) and found.path == symbol.path and item.alias != "default":
                        spellings.add(item.alias)
                        paths += self._holders(item.alias, context, sources, tests)
        endings = tuple(spellings)
        for path in seen:
            for reference in self.corpus.facts(path).references:
                if reference.callee.endswith(endings) and bare(reference.callee) in spellings:
                    yield path, reference

    def _holders(self, name: str, context: str, sources: int, tests: int) -> list[str]:
        related, holders = self.corpus.mentioning(context), self.corpus.mentioning(name)
        ranked = sorted(holders, key=lambda path: (path not in related, -holders[path], path))
        in_source = [path for path in ranked if path in self.corpus.sources]
        return in_source[:sources] + [path for path in ranked if path not in self.corpus.sources][:tests]

    def _certainty(self, reference: Reference, path: str, symbol: Symbol, identities: set[str]) -> Certainty | None:
        target = self.target(reference.callee, path, reference.scope)
        if isinstance(target, Defined):
            if target.path == symbol.path and target.definition.name in identities:
                return "likely" if target.inferred else "certain"
            return "possible" if self._overrides(symbol, target) and "super" not in reference.callee else None
        if target or symbol.kind != "method" or "." not in reference.callee:
            return None
        is_rare = len(self.corpus.defining(bare(symbol.name))) <= _MAX_NAMESAKES
        return "possible" if is_rare or path in self.corpus.mentioning(bare(owner_of(symbol.name))) else None

    def _overrides(self, symbol: Symbol, other: Defined) -> bool:
        if symbol.kind != "method" or other.definition.kind != "method":
            return False
        base = (other.path, owner_of(other.definition.name))
        language = language_of(symbol.path)
        if language and language.open_types and other.definition.is_abstract:
            return True  # A method with no body belongs to an interface, which a type may meet without naming it.
        return base in self.ancestry(symbol)

    def _called(self, callee: str, path: str, scope: str) -> Target | None:
        target = self.resolver.evaluate(callee, path, scope)
        return self.resolver.member(target, "default") if isinstance(target, Module) else target

    def _only_method(self, callee: str) -> Symbol | None:
        if "." not in callee or len(self.corpus.defining(bare(callee))) != 1:
            return None
        methods = [symbol for symbol in self.find(bare(callee), test_files=0) if symbol.kind == "method"]
        return methods[0] if len(methods) == 1 else None

    def _caller(self, path: str, reference: Reference) -> Symbol:
        for definition in self.corpus.facts(path).definitions:
            if definition.name == reference.scope and definition.start <= reference.line <= definition.end:
                return definition.at(path)
        return Symbol(path, "<module>", reference.line, reference.line, "module")

    def _imported_files(self, path: str) -> frozenset[str]:
        """Where a file's imports are really defined, past any re-export."""
        files: set[str] = set()
        for item in self.corpus.facts(path).imports:
            target = self.resolver.imported(item, path)
            files.update([target.path] if isinstance(target, Defined) else target.files if target else ())
        return frozenset(files - {path})


def module_name(path: str) -> str:
    """The name that importers use for a file."""
    *folders, name = path.split("/")
    stem = name.partition(".")[0]
    return folders[-1] if folders and stem in FILES.index_stems else stem
