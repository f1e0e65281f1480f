"""Why a test is red, as far as its message tells: a slip of its own, a name that is not there, or the project."""

import re
from typing import Literal, NamedTuple

from patchtrail_code import is_test_path
from patchtrail_testing.ids import in_workspace

Kind = Literal["slip", "module", "name", "attribute", "project"]
Patterns = tuple[tuple[Kind, str], ...]


class Fault(NamedTuple):
    kind: Kind
    line: str
    #: What is missing, and the module that lacks it.
    name: str = ""
    owner: str = ""


_FRAME = re.compile(r'(?m)^(?:E?\s*File "([^"]+)", line \d+|(\S+\.py):\d+: (?:in |\w+$))')
_EXCEPTION = re.compile(r"(?m)^(?:E +)?([\w.]*(?:Error|Exception)\b.*)")
_BUILT_IN = "NoneType|str|bytes|int|float|bool|list|tuple|dict|set|coroutine|function|generator"

# These count only when the test's own code raised them.
_PYTHON: Patterns = (
    ("slip", r"^(?:NameError|UnboundLocalError|SyntaxError|IndentationError|TabError)\b"),
    ("slip", r"^ImportError: attempted relative import|^AttributeError: '\w*Test\w*' object has no attribute 'assert"),
    ("module", r"^(?:ModuleNotFound|Import)Error: No module named '(?P<name>[\w.]+)'"),
    ("name", r"^ImportError: cannot import name '(?P<name>\w+)'(?: from '(?P<owner>[\w.]+)')?"),
    ("name", r"^AttributeError: module '(?P<owner>[\w.]+)' has no attribute '(?P<name>\w+)'"),
    ("name", r"^TypeError: .* unexpected keyword argument '(?P<name>\w+)'"),
    ("attribute", rf"^AttributeError: (?!'(?:{_BUILT_IN})').* has no attribute '(?P<name>\w+)'"),
)
_PYTHON_TOOLS: Patterns = (
    ("slip", r"^E +fixture '\w+' not found"),
    ("name", r"AttributeError: <.* does not have the attribute '(?P<name>\w+)'"),
)
_OTHER_LANGUAGES: Patterns = (
    # JavaScript and TypeScript
    ("name", r"(?:does not provide an export named|Named export) '(?P<name>[\w$]+)'"),
    ("name", r"TypeError: (?:\(0 ?, )?(?:[\w$]+\.)*(?P<name>[\w$]+)\)? is not a (?:function|constructor)"),
    ("name", r"has no exported member (?:named )?'(?P<name>[\w$]+)'"),
    ("name", r"(?:Cannot find module|Failed to load url) '?[./](?:[^' ]*/)?(?P<name>[\w-]+)"),
    ("module", r"Cannot find (?:module|package) '(?P<name>[^']+)'"),
    ("slip", r"ReferenceError: .*\n\s+at .*[._/-](?:test|spec)s?[./]"),
    ("slip", r"^\s*SyntaxError: (?!.*JSON)|Failed to parse source|Transform failed|test suite must contain"),
    # Go
    ("slip", r"_test\.go:\d+:\d+: (?:syntax error|expected |missing |.*(?:declared|imported) and not used)"),
    ("name", r"_test\.go:\d+:\d+: (?:undefined: (?:\w+\.)?|.*no field or method |unknown field )(?P<name>\w+)"),
    # Rust
    ("slip", r"^error: (?:expected |unexpected |mismatched closing|this file contains an unclosed|cannot find macro)"),
    ("name", r"^error\[E0(?:4[0-3]\d|599|609|560)\]: [^`]*`(?:\w+::)*(?P<name>\w+)`"),
    # Java
    ("slip", r"\.java:\[\d+,\d+\] (?:.* expected|illegal start|reached end of file|unclosed)"),
    ("name", r"cannot find symbol\s+(?:\[ERROR\]\s+)?symbol: +\w+ (?P<name>\w+)"),
    # Any other compile error may be a signature that the issue asks to change.
    ("project", r"_test\.go:\d+:\d+: |^error\[E\d+\]|\.java:\[\d+,\d+\]"),
)


def fault_in(message: str) -> Fault | None:
    """None if the message shows neither a traceback nor a compiler's error."""
    if fault := _first(_PYTHON_TOOLS, message):
        return fault
    frames = list(_FRAME.finditer(message))
    if not frames:
        return _first(_OTHER_LANGUAGES, message)
    path = in_workspace(frames[-1][1] or frames[-1][2])
    # In pytest's long form the exception comes before its frame.
    exceptions = _EXCEPTION.findall(message, frames[-1].end()) or _EXCEPTION.findall(message)[-1:]
    line = exceptions[0] if exceptions else ""
    is_own = is_test_path(path) and "site-packages/" not in path
    return (_first(_PYTHON, line) if is_own else None) or Fault("project", line)


def _first(patterns: Patterns, text: str) -> Fault | None:
    for kind, pattern in patterns:
        if match := re.search(pattern, text, re.MULTILINE):
            line = text[text.rfind("\n", 0, match.start()) + 1 :].strip().partition("\n")[0]
            found = match.groupdict()
            return Fault(kind, line, found.get("name") or "", found.get("owner") or "")
    return None
