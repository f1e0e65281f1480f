"""What an expression means: follows scopes, imports, re-exports, classes, declared types and assignments."""

from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import NamedTuple

from patchtrail_code.index.corpus import Corpus
from patchtrail_code.index.extract_facts import type_name
from patchtrail_code.languages import PATTERNS, language_of
from patchtrail_code.languages.facts import Definition, Import, bare, owner_of, qualify


class Module(NamedTuple):
    """A module with no files is outside the repository."""

    name: str
    importer: str
    files: tuple[str, ...]


class Defined(NamedTuple):
    """A definition; a class stands for its instances too. `inferred` means that a type was followed to reach it."""

    path: str
    definition: Definition
    inferred: bool = False


Target = Module | Defined
#: The look-ups under way, so that cyclic imports and assignments end.
Pending = tuple[tuple[str, str], ...]

_OUTSIDE = Module("", "", ())
_MAX_PENDING = 16


class Resolver:
    def __init__(self, corpus: Corpus) -> None:
        self.corpus = corpus
        self.definitions = lru_cache(maxsize=1024)(self._definitions)
        self.module = lru_cache(maxsize=8192)(self._module)
        self._stars = lru_cache(maxsize=1024)(self._starred)
        self._imports = lru_cache(maxsize=1024)(self._imports_by_alias)

    def evaluate(self, expression: str, path: str, scope: str, pending: Pending = ()) -> Target | None:
        """None means unknown."""
        target: Target | None = None
        for position, step in enumerate(expression.split(".")):
            name = step.removesuffix("()")
            if not position:
                target = self._name(name, path, scope, pending)
            elif target and name not in PATTERNS.transparent_members:
                target = self.member(target, name, pending)
            elif target:
                target, step = self.member(target, name, pending) or target, name
            if target and name != step:
                target = self._result(target, pending)
        return target

    def member(self, target: Target, name: str, pending: Pending = ()) -> Target | None:
        if isinstance(target, Module):
            return self._exported(target, name, pending)
        for owner in self.lineage(target, pending):
            qualified = qualify(owner.definition.name, name)
            language = language_of(owner.path)
            elsewhere = self.corpus.defining(qualified) if language and language.open_types else {}
            folder = owner.path.rpartition("/")[0]
            for path in (owner.path, *sorted(other for other in elsewhere if other.startswith(folder))):
                if found := self._declared(qualified, path, pending):
                    return _inferred(found) if target.inferred else found
        return None

    def lineage(self, start: Defined, pending: Pending = ()) -> Iterator[Defined]:
        """A class, then its ancestors."""
        queue, step = [start], (start.path, f"{start.definition.name}:bases")
        for each in queue:
            yield each
            if step in pending or len(queue) > 40:
                continue
            name, bindings = each.definition.name, self.corpus.facts(each.path).bindings
            language = language_of(each.path)
            traits = bindings.items() if language and language.open_types else ()
            for base in (*each.definition.bases, *(value for key, value in traits if key.startswith(f"{name}.super:"))):
                found = self.evaluate(base, each.path, owner_of(name), (*pending, step))
                if isinstance(found, Defined) and found not in queue:
                    queue.append(found)

    def imported(self, item: Import, path: str, pending: Pending = ()) -> Target | None:
        if not item.module:
            return self._top_level(item.name, path, pending)
        target: Target | None = self.module(item.module, path)
        for name in filter(None, item.name.split(".")):
            target = target and self.member(target, name, pending)
        return target

    def owner(self, path: str, scope: str, pending: Pending = ()) -> Defined | None:
        """The type that `self` means in a scope."""
        definitions = self.definitions(path)
        while scope:
            found = definitions.get(scope)
            if found and found.kind == "method":
                name = owner_of(scope)
                known = (
                    Defined(path, definitions[name]) if name in definitions else self._top_level(name, path, pending)
                )
                return known if isinstance(known, Defined) else Defined(path, Definition(name, 0, 0, "class"))
            if found and (found.kind == "class" or (not owner_of(scope) and scope[0].isupper())):
                return Defined(path, found)
            scope = owner_of(scope)
        return None

    def _name(self, name: str, path: str, scope: str, pending: Pending) -> Target | None:
        language = language_of(path)
        if name == "?" or language is None:
            return None
        if name in (*PATTERNS.receivers, "super") and (owner := self.owner(path, scope, pending)):
            if name != "super":
                return owner
            if not language.open_types:
                return Defined(
                    path, Definition(f"{owner.definition.name}:super", 0, 0, "class", bases=owner.definition.bases)
                )
        inner = scope
        while inner:
            holder = self.definitions(path).get(inner)
            sees_names = inner == scope or (holder and holder.kind != "class") or language.implicit_receiver
            if sees_names and self._declares(qualify(inner, name), path) and bare(inner) != name:
                local = self._declared(qualify(inner, name), path, pending)
                # `const x = require(...)` in a function is both a variable and an import.
                is_required = self.corpus.facts(path).bindings.get(qualify(inner, name), "").startswith("require()")
                return self._via_import(name, path, pending) if is_required else local
            inner = owner_of(inner)
        if language.implicit_receiver and name[:1].islower() and (owner := self.owner(path, scope, pending)):
            return self.member(owner, name, pending) or self._top_level(name, path, pending)
        found = self._top_level(name, path, pending)
        if found is None and language.submodules and (module := self.module(name, path)).files:
            return module
        return found

    def _top_level(self, name: str, path: str, pending: Pending) -> Target | None:
        if found := self._bound(name, path, pending):
            return found
        for module, holder in self._stars(path):
            files = self._holding(module, name)
            if found := _first(self._bound(qualify(holder, name), file, pending) for file in files if file != path):
                return found
        return None

    def _bound(self, name: str, path: str, pending: Pending) -> Target | None:
        """What a file itself defines, imports by name or assigns."""
        own = self.definitions(path).get(name)
        if own and own.kind != "constant":
            return Defined(path, own)
        if (step := (path, f"{name}:import")) in pending or len(pending) > _MAX_PENDING:
            return None
        return self._via_import(name, path, (*pending, step)) or self._declared(name, path, pending)

    def _via_import(self, name: str, path: str, pending: Pending) -> Target | None:
        found = list(filter(None, (self.imported(item, path, pending) for item in self._imports(path).get(name, ()))))
        return next((each for each in found if isinstance(each, Defined) or each.files), found[0] if found else None)

    def _starred(self, path: str) -> list[tuple[Module, str]]:
        """Every module whose names a file takes wholesale, directly or not, and the class that holds them if any."""
        found, queue = [], [path]
        for file in queue:
            for item in self._imports(file).get("*", ()):
                module = self.module(item.module, file)
                if len(module.files) > 1 and file == path:
                    found.append((module, item.name))
                elif len(module.files) == 1 and module.files[0] not in queue:
                    found.append((module, item.name))
                    queue.append(module.files[0])
        return found

    def _holding(self, module: Module, name: str) -> list[str]:
        """The files of a module that may bind a name, so that the others need not be read."""
        holders, definers = self.corpus.mentioning(name), self.corpus.defining(name)
        files = [path for path in module.files if path in holders]
        if len(module.files) == 1:
            return files
        return [path for path in files if path in definers] or [p for p in files if p not in self.corpus.sources]

    def _exported(self, module: Module, name: str, pending: Pending) -> Target | None:
        if not module.files:
            return _OUTSIDE
        if len(module.files) > 1:
            return _first(self._declared(name, path, pending) for path in self._holding(module, name))
        if found := self._top_level(name, module.files[0], pending):
            return found
        language = language_of(module.importer)
        if language and language.submodules:
            inner = self.module(module.name + ("" if module.name.endswith(".") else ".") + name, module.importer)
            return inner if inner.files else None
        if name == "default":
            return module
        default = self._bound("default", module.files[0], pending)
        return self.member(default, name, pending) if isinstance(default, Defined) else None

    def _declares(self, name: str, path: str) -> bool:
        return name in self.definitions(path) or name in self.corpus.facts(path).bindings

    def _declared(self, name: str, path: str, pending: Pending) -> Target | None:
        definition = self.definitions(path).get(name)
        value = self.corpus.facts(path).bindings.get(name, "?")
        if (
            (not definition or definition.kind == "constant")
            and (path, name) not in pending
            and len(pending) <= _MAX_PENDING
        ):
            found = self.evaluate(value, path, owner_of(name), (*pending, (path, name)))
            if found:
                return _inferred(found)
        return Defined(path, definition) if definition else None

    def _result(self, target: Target, pending: Pending) -> Target | None:
        if isinstance(target, Module):
            return self._exported(target, "default", pending) if target.files else None
        definition = target.definition
        if definition.returns and (step := (target.path, f"{definition.name}()")) not in pending:
            found = self.evaluate(type_name(definition.returns), target.path, definition.name, (*pending, step))
            return found and _inferred(found)
        return target if definition.kind == "class" or bare(definition.name)[:1].isupper() else None

    def _definitions(self, path: str) -> dict[str, Definition]:
        return {definition.name: definition for definition in self.corpus.facts(path).definitions}

    def _imports_by_alias(self, path: str) -> dict[str, list[Import]]:
        imports: dict[str, list[Import]] = {}
        for item in self.corpus.facts(path).imports:
            imports.setdefault(item.alias, []).append(item)
        return imports

    def _module(self, name: str, importer: str) -> Module:
        language = language_of(importer)
        files = language.resolve(name, importer, self.corpus.lookup) if language else ()
        # Whoever imports a built file uses its source. What one built file uses of another is no news.
        originals = {} if importer in self.corpus.copies else self.corpus.copies
        return Module(name, importer, tuple(originals.get(path, path) for path in files))


def _first(targets: Iterable[Target | None]) -> Target | None:
    return next(filter(None, targets), None)


def _inferred(target: Target) -> Target:
    return target._replace(inferred=True) if isinstance(target, Defined) else target
