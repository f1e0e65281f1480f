"""What one file's syntax tree says, in a form that all languages share.

An expression is a dotted chain such as `self.store.load().name`, in which `?` stands for anything else.
A scope is the qualified name of a definition, and is empty at the top of a file.
"""

import msgspec

from patchtrail_contracts.search_results import Symbol


class Definition(msgspec.Struct, array_like=True, frozen=True, gc=False):
    name: str
    start: int
    end: int
    kind: str
    parameters: str = ""
    returns: str = ""
    is_async: bool = False
    is_abstract: bool = False
    bases: tuple[str, ...] = ()

    def at(self, path: str) -> Symbol:
        return Symbol(path, self.name, self.start, self.end, self.kind)


class Import(msgspec.Struct, array_like=True, frozen=True, gc=False):
    """Binds `alias` to `name` in `module`. An empty name means the module itself, and an empty module this file.

    The alias `*` binds every name. With no alias the module is only loaded.
    """

    alias: str
    module: str
    name: str = ""


class Reference(msgspec.Struct, array_like=True, frozen=True, gc=False):
    """A call of the expression `callee`."""

    callee: str
    line: int
    scope: str


class Facts(msgspec.Struct, array_like=True, frozen=True):
    definitions: list[Definition] = []
    imports: list[Import] = []
    references: list[Reference] = []
    #: The expression that gives each variable or field its type, by qualified name.
    bindings: dict[str, str] = {}


def qualify(scope: str, name: str) -> str:
    return f"{scope}.{name}" if scope else name


def owner_of(name: str) -> str:
    return name.rpartition(".")[0]


def bare(name: str) -> str:
    return name.rpartition(".")[2]
