"""Notices the state that tests leave behind in their process, where a later test could meet it.

It calls none of the project's code: objects are followed as the garbage collector follows them.
"""

import os
import sys
import types
from contextlib import suppress
from gc import get_referents
from importlib.machinery import SourceFileLoader
from json import dumps
from os import environ, getcwd
from time import perf_counter
from typing import Any

from patchtrail_report import REQUEST, WORKSPACE, report_path

#: Each file with its place in the order of importance.
WATCHED = {os.path.join(WORKSPACE, file): place for place, file in enumerate(REQUEST["watched"])}
#: How many objects are followed from one variable, and from all. Later variables are only watched for a new value.
MOST_OBJECTS, MOST_IN_ALL = 5000, 100000
#: Tests run this many times as long as a look at the state takes, before the next look.
PATIENCE = 100
PLAIN = {str, bytes, int, float, bool, type(None)}
CLOSED = (types.ModuleType, type, types.CodeType, types.FrameType)
#: Their objects lead to everything, or are changed by any use.
CLOSED_PACKAGES = {"logging", "_pytest", "pluggy", "_abc", "_io", "typing"}
BOOKKEEPING = {"__builtins__", "__loader__", "__spec__", "__warningregistry__", "__slotnames__", "__annotations__"}


def fingerprint(root: Any, seen: "set[int]", most: int = MOST_OBJECTS) -> int:
    """Changes when `root`, or anything that it holds and that is not yet `seen`, is changed or replaced."""
    marks, waiting = [], [root]
    for each in waiting:
        kind = type(each)
        marks.append(each if kind in PLAIN else id(each))
        if kind in PLAIN or id(each) in seen or len(waiting) > most:
            continue
        seen.add(id(each))
        if kind is types.FunctionType:
            waiting += (each.__defaults__, each.__kwdefaults__, each.__closure__, each.__dict__)
        elif kind is dict:
            waiting += (*each.keys(), *each.values())
        elif not issubclass(kind, CLOSED) and str(kind.__module__).partition(".")[0] not in CLOSED_PACKAGES:
            waiting += get_referents(each)
    return hash(tuple(marks))


def variables(module: Any) -> "dict[str, Any]":
    """A module's globals, and the attributes of its classes. An import of a submodule changes nothing."""
    found = {}
    for name, value in list(vars(module).items()):
        if name not in BOOKKEEPING and type(value) is not types.ModuleType:
            found[f"{module.__name__}.{name}"] = value
        if issubclass(type(value), type):
            members = list(vars(value).items())
            found.update((f"{module.__name__}.{name}.{key}", it) for key, it in members if key not in BOOKKEEPING)
    return found


class Watcher:
    """Tells which variables differ after the last test, and among which tests each was changed."""

    def __init__(self) -> None:
        self.file = os.open(report_path(".state"), os.O_WRONLY | os.O_CREAT)
        self.modules: dict[str, Any] = {}
        self.fixtures: dict[str, Any] = {}
        self.reach: dict[str, int] = {}
        self.first: dict[str, int] = {}
        self.changed_by: dict[str, list[str]] = {}
        self.tests: list[str] = []
        self.next_look = 0.0
        self.first.update(self.fingerprints())
        self.watch_imports()

    def watch_imports(self) -> None:
        """A module that a test imports must be seen before that test goes on to change it."""
        execute = SourceFileLoader.exec_module

        def exec_module(loader: Any, module: Any) -> None:
            execute(loader, module)
            if loader.path in WATCHED:
                with suppress(Exception):
                    self.fingerprints({loader.path})

        SourceFileLoader.exec_module = exec_module  # type: ignore[assignment]

    def fingerprints(self, imported: Any = WATCHED) -> "dict[str, int]":
        """A module of those `imported` that is seen for the first time counts as unchanged."""
        loaded = [it for it in list(sys.modules.values()) if type(it) is types.ModuleType]
        files = {vars(it).get("__file__"): it for it in loaded}
        new = sorted((files.keys() & imported) - self.modules.keys(), key=WATCHED.__getitem__)
        self.modules.update((file, files[file]) for file in new)
        found = {name: fingerprint(value, set()) for name, value in self.fixtures.items()}
        seen: set[int] = set()
        for file, module in self.modules.items():
            for name, value in variables(module).items():
                reach = self.reach.setdefault(name, MOST_OBJECTS * (len(seen) < MOST_IN_ALL))
                found[name] = fingerprint(value, seen, reach)
                if file in new:
                    self.first[name] = found[name]
        found.update((f"${name}", hash(value)) for name, value in environ.items() if name != "PYTEST_CURRENT_TEST")
        found["sys.path"] = hash(tuple(map(str, sys.path)))
        found["the working folder"] = hash(getcwd())
        return found

    def before(self, test: str) -> None:
        if self.tests and perf_counter() >= self.next_look:
            self.look()
        self.tests.append(test)

    def look(self) -> None:
        began = perf_counter()
        try:
            now = self.fingerprints()
        except Exception:
            # The tests left the process in a state that cannot even be read.
            now = {}
        changed = [name for name in {*now, *self.first} if now.get(name) != self.first.get(name)]
        self.changed_by = {name: self.changed_by.get(name, self.tests) for name in changed}
        self.tests = []
        self.next_look = perf_counter() + PATIENCE * (perf_counter() - began)

    def watch_fixture(self, name: str, value: Any) -> None:
        self.fixtures[name], self.first[name] = value, fingerprint(value, set())

    def settle_fixture(self, name: str) -> None:
        """Its teardown is about to change it, so a stand-in keeps what the tests made of it."""
        if name in self.fixtures:
            self.fixtures[name] = fingerprint(self.fixtures[name], set()) != self.first[name]
            self.first[name] = fingerprint(False, set())

    def finish(self) -> None:
        self.look()
        os.write(self.file, dumps(self.changed_by).encode() + b"\n")
