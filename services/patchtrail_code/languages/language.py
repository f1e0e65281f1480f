"""All that Patchtrail knows about a language."""

import re
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from tree_sitter import Node

from patchtrail_code.languages.conventions import Files, Manifest, Messages, NodeTypes, Patterns, TestIds
from patchtrail_code.languages.facts import Import
from patchtrail_code.languages.path_lookup import PathLookup


class Declaration(NamedTuple):
    """A definition, as `Language.is_public` is shown it."""

    path: str
    #: The qualified name.
    name: str
    #: The code between the start of the definition and its name.
    modifiers: str
    #: The whole file, without comments and the contents of strings.
    file: str


@dataclass(frozen=True, eq=False)
class Language:
    """A grammar, two queries over it, and the language's rules for imports, tests and public names.

    Captures of `query`:
      @function, @class, @constant   a definition, with its @name, any @owner, and any @body that has its parameters
      @scope                         a block that qualifies what it holds with @name, and perhaps gives it a @base
      @call                          a call
      @variable, @field              a binding, with its declared @type, its @value or neither
      @import                        a node to hand to `imports`

    Captures of `unawaited`, each a call:
      @dropped    its result is thrown away, or used as if it were the value
      @kept       its result is put in @variable
      @returned   its result is handed to the caller
    """

    name: str
    extensions: tuple[str, ...]
    grammar: Callable[[], object]
    query: str
    imports: Callable[[Node], Iterable[Import]]
    #: The files of a module, given its name and the path of the file that imports it.
    resolve: Callable[[str, str, PathLookup], list[str]]
    #: Matches the path of a file that a test runner can be given.
    runnable_test: re.Pattern[str]
    #: Node types of member access, with the fields of the object and of the member.
    members: Mapping[str, tuple[str, str]]
    #: Node types of calls, with the field of the callee; none if the node is a member access as well.
    calls: Mapping[str, str | None]
    #: A statement that always fails. A condition keeps a compiler from refusing what follows as unreachable.
    failing_statement: bytes
    #: Node types that have the type of their first named child.
    wrappers: frozenset[str] = frozenset()
    bases: Callable[[Node], Iterable[Node]] = field(default=lambda _: ())
    returns_field: str = "return_type"
    #: Given a file and the error that the grammar found in it, if any, returns the syntax error to report.
    confirm_syntax_error: Callable[[bytes, str | None], str | None] = field(
        default=lambda _, grammar_error: grammar_error
    )
    unawaited: str = ""
    constructor: str = ""
    #: These bytes are found in a source file that holds its own tests.
    inline_test: bytes | None = None
    #: Matches each block of such tests.
    inline_test_block: re.Pattern[bytes] | None = None
    #: Given such a file's path, its text and all paths, the lines of each of those tests, by the runner's id for it.
    inline_tests: Callable[[str, str, Collection[str]], dict[str, list[str]]] = field(default=lambda *_: {})
    #: What the name of a test function begins with. With None, `Patterns.test_attribute` marks a test.
    test_prefix: str | None = "test"
    #: A test is a definition, so that its id follows from the file's outline.
    tests_are_definitions: bool = False
    test_ids: TestIds | None = None
    is_public: Callable[[Declaration], bool] = field(default=lambda _: True)
    is_docstring: Callable[[Node], bool] = field(default=lambda _: False)
    #: These bytes are found in a file whose comments hold code.
    code_in_comments: bytes | None = None
    #: A file without the type annotations that no test can notice; None if they cannot be told apart.
    without_types: Callable[[bytes], bytes | None] = field(default=lambda _: None)
    #: The paths that a built file may have been made from, likeliest first.
    originals: Callable[[str], Iterable[str]] = field(default=lambda _: ())
    #: Given any file's path and whether it is new, a sentence on how it would take over the test process, or None.
    hijacks_runner: Callable[[str, bool], str | None] = field(default=lambda path, is_new: None)
    #: A call with too few or too many arguments is an error.
    checks_arity: bool = True
    #: A stack frame gives a file's name without its folders.
    frames_omit_folders: bool = False
    #: A method may name the members of its class with no receiver.
    implicit_receiver: bool = False
    #: A type's methods may be defined in other files than the type.
    open_types: bool = False
    #: An import may bring every file of a package, and a file sees its own package without one.
    imports_packages: bool = False
    #: `package.name` may be a module of its own, and a module may be named without an import.
    submodules: bool = False
    manifests: tuple[Manifest, ...] = ()
    files: Files = field(default_factory=Files)
    nodes: NodeTypes = field(default_factory=NodeTypes)
    patterns: Patterns = field(default_factory=Patterns)
    messages: Messages = field(default_factory=Messages)


def text(node: Node | None) -> str:
    return (node.text or b"").decode(errors="replace") if node else ""


def field_text(node: Node, name: str) -> str:
    return text(node.child_by_field_name(name))
