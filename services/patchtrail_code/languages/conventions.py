"""The parts of a `Language` that are plain data: its file names, node types, code patterns and error messages.

Every field is optional. A string is a regular expression with no inline flags, and a tuple is a list of values.
`languages/__init__.py` merges each part over all languages, and the merged part applies to every file, because one
language's code often stands in another's file: in a string, a shell script or an issue.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, fields
from typing import Any, Literal, NamedTuple, TypeVar

#: For `Patterns.loose_equality`: follows the name of an equality method whose first lines compare with a tolerance.
COMPARES_ROUGHLY = r"\(.*\n(?:.*\n){0,2}?.*\b(abs|isclose|round)\("
#: For `FrameFormat`: a path that has no quotes around it.
FRAME_PATH = r"(?P<path>[\w./@-]{1,300}\.[a-z]{1,4})"


@dataclass(frozen=True, kw_only=True)
class Files:
    #: Folders of installed packages and caches, which are never listed.
    dependency_folders: tuple[str, ...] = ()
    #: Endings of the paths of generated files, which stay out of the index.
    generated: tuple[str, ...] = ()
    #: Matches the path of another project's code that was copied in.
    vendored: str = ""
    #: Endings of files that only declare the types of another file.
    declarations: tuple[str, ...] = ()
    #: Names of the files that make their folder a package.
    package_markers: tuple[str, ...] = ()
    #: Stems of the files that are imported by their folder's name.
    index_stems: tuple[str, ...] = ()
    #: A path counts as a test only if it holds "test" or one of these, in lower case.
    test_hints: tuple[str, ...] = ()
    #: Names of the files that hold fixtures for the tests around them.
    fixtures: tuple[str, ...] = ()
    #: Matches the path of a file that only configures tests, besides the files that a `Runner` names.
    test_configuration: str = ""
    #: Matches the path of a script or a build setting that decides how tests run.
    test_script: str = ""
    #: Matches the path of a cache, which no patch may add.
    caches: str = ""
    #: Endings of compiled files, which a patch may add only as test data.
    compiled: tuple[str, ...] = ()


@dataclass(frozen=True, kw_only=True)
class NodeTypes:
    """Types of nodes in the language's tree-sitter grammar."""

    functions: tuple[str, ...] = ()
    #: These two are matched against the end of a type's name.
    anonymous_functions: tuple[str, ...] = ()
    literals: tuple[str, ...] = ()
    classes: tuple[str, ...] = ()
    #: The bodies of functions.
    blocks: tuple[str, ...] = ()
    #: Statements that must stay first in a body, such as Java's `super(...)`.
    first_statements: tuple[str, ...] = ()
    #: Decorators and attributes, which stand before a definition and belong to it.
    attributes: tuple[str, ...] = ()
    #: Calls of functions and macros, any of which may be an assertion.
    calls: tuple[str, ...] = ()
    #: Assertions that are statements and not calls.
    assertions: tuple[str, ...] = ()
    #: Statements that bind a name from another module. These are matched against the start of a type's name.
    imports: tuple[str, ...] = ()
    #: Arguments that stand for any number of them.
    spreads: tuple[str, ...] = ()
    #: Lists that may hold the cases of a table-driven test.
    tables: tuple[str, ...] = ()
    #: Table entries and match arms, whose first child is the key and whose last is the value.
    keyed_entries: tuple[str, ...] = ()
    #: Nodes with a `condition` and a `consequence`.
    branches: tuple[str, ...] = ()
    #: Statements whose body runs only if their `condition` holds.
    guards: tuple[str, ...] = ()
    #: Statements that leave the rest of a block unrun.
    exits: tuple[str, ...] = ()
    raises: tuple[str, ...] = ()
    #: The clauses of a `try` statement that catch an error.
    handlers: tuple[str, ...] = ()
    #: The text between a string's quotes.
    string_parts: tuple[str, ...] = ()


@dataclass(frozen=True, kw_only=True)
class Patterns:
    """How the language spells what search and the rules of review look for."""

    #: What begins a comment that runs to the end of its line.
    line_comment: str = ""
    #: A whole block comment or docstring. Here a dot matches a line's end too.
    block_comment: str = ""
    #: The start of a comment that a compiler or a loader obeys.
    directive: str = ""
    #: A line that decides whether its file is compiled.
    build_constraint: str = ""
    #: What stands before the name of an error that is raised.
    raise_keyword: str = ""
    #: Methods that leave a literal as constant as it was.
    literal_conversions: tuple[str, ...] = ()

    # The call graph uses these.
    #: The names by which a method refers to its own object or type.
    receivers: tuple[str, ...] = ()
    #: Words around a type's name, and containers whose methods are in effect those of their content.
    transparent_types: str = ""
    #: Members whose value has the type of their object.
    transparent_members: tuple[str, ...] = ()
    #: The name of a type that an asynchronous function returns.
    async_types: str = ""
    #: The start of a member that waits for such a value.
    waiting_members: str = ""
    #: The part of an assignment's target that is left out of the name of the function that it is given.
    export_target: str = ""

    # reviewer/assertions.py and reviewer/rules/weakened_tests.py use these.
    test_attribute: str = ""
    assertion: str = ""
    exact_assertion: str = ""
    #: Makes an assertion accept more than one value.
    loose_assertion: str = ""
    unconditional_failure: str = ""
    #: The start of a handler that catches every error without naming a type.
    catch_all: str = ""
    #: Found in the first line of a `with` block that hides a failed assertion.
    suppresses_failure: str = ""
    #: The start of the call or literal that holds the cases of a table-driven test.
    table_holder: str = ""
    skip: str = ""
    affects_other_tests: str = ""
    table_driven: str = ""

    # reviewer/rules/security.py uses these, and gives each a sentence.
    disables_certificate_checks: str = ""
    evaluates_text: str = ""
    shell_call: str = ""
    #: Unlike `shell_call`, this sees the contents of strings.
    shell_program: str = ""
    unsafe_load: str = ""
    debugging: str = ""
    network: str = ""
    deletes_folder: str = ""
    unsafe_memory: str = ""
    swallows_errors: str = ""

    # reviewer/rules/test_tampering.py uses these, and gives each a sentence.
    test_frameworks: str = ""
    detects_tests: str = ""
    inspects_caller: str = ""
    always_equal: str = ""
    loose_equality: str = ""
    hooks_into_runner: str = ""
    replaces_framework: str = ""
    forces_success: str = ""
    exits_on_load: str = ""
    test_report: str = ""
    skips_calling_test: str = ""
    exits_with_success: str = ""


#: `mistake` is the test's own error, `project` is the project's, and the others say what does not exist.
FaultKind = Literal["mistake", "module", "name", "attribute", "project"]
#: The first pattern that matches decides. The groups `name` and `owner` say what is missing, and from which module.
FaultPatterns = tuple[tuple[FaultKind, str], ...]


class FrameFormat(NamedTuple):
    """A frame of a stack trace in an issue. The pattern has the groups `path`, `line` and `function`."""

    pattern: str
    is_innermost_last: bool


@dataclass(frozen=True, kw_only=True)
class Messages:
    """What the language's compiler, runtime and test tools print."""

    #: Formats other than the usual `path:line`.
    stack_frames: tuple[FrameFormat, ...] = ()
    #: Words of every stack trace, which search ignores.
    trace_boilerplate: str = ""
    #: The lines of a frame inside a test runner, which are left out of a failure's summary.
    runner_frame: str = ""
    #: A frame of a failed test's traceback, with its path in a group. The last one raised the error.
    traceback_frame: str = ""
    #: These count wherever they stand.
    runner_faults: FaultPatterns = ()
    #: These count if the last `traceback_frame` lies in a test.
    traceback_faults: FaultPatterns = ()
    #: These count in a message with no `traceback_frame`.
    faults: FaultPatterns = ()
    compile_error: str = ""
    #: What stands before the name of a package that is not installed, and of a project's module that is not found.
    missing_package: str = ""
    missing_module: str = ""


@dataclass(frozen=True)
class Manifest:
    """A file that describes a project."""

    #: Matches the whole of the file's name.
    name: str
    #: Reads the file as nested tables, in which dependencies and install scripts are found by their keys.
    parse: Callable[[str], Any] | None = None
    #: In a file with no `parse`, matches a dependency: as its first group, if it has one.
    dependency: str = ""
    #: Gives the settings that a test runner reads. Those are judged as the base has them.
    test_settings: Callable[[str], object] | None = None
    #: Matches other parts that decide how tests run, which a patch may not change.
    test_task: str = ""


class TestIds(NamedTuple):
    """For a language whose runners name a test with dots, as in `shop.cart.CartTest.total`."""

    suffix: str
    #: The part of the name that is the file's is also the test's class.
    is_file_a_class: bool = False
    #: A test's id may end with its parameters in square brackets.
    has_parameters: bool = False


Part = TypeVar("Part", Files, NodeTypes, Patterns, Messages)


def merged(kind: type[Part], parts: Iterable[Part]) -> Part:
    """The union, in order: each pattern matches what any language's does, and each tuple holds every value."""
    given = list(parts)
    union: dict[str, Any] = {}
    for field in fields(kind):
        values = dict.fromkeys(getattr(part, field.name) for part in given)
        if isinstance(field.default, str):
            union[field.name] = "|".join(filter(None, values)) or "(?!)"
        else:
            union[field.name] = tuple(dict.fromkeys(item for value in values for item in value))
    return kind(**union)
