"""Why a test is red, as far as its message tells: its own mistake, a name that does not exist, or the project."""

import re
from typing import NamedTuple

from patchtrail_code import is_test_path
from patchtrail_code.languages import MESSAGES
from patchtrail_code.languages.conventions import FaultKind, FaultPatterns
from patchtrail_testing.ids import in_workspace


class Fault(NamedTuple):
    kind: FaultKind
    line: str
    #: What is missing, and the module that lacks it.
    name: str = ""
    owner: str = ""


_FRAME = re.compile(MESSAGES.traceback_frame, re.MULTILINE)
_EXCEPTION = re.compile(r"(?m)^(?:E +)?([\w.]*(?:Error|Exception)\b.*)")
# Any other compile error may be a signature that the issue asks to change.
_WITHOUT_TRACEBACK: FaultPatterns = (*MESSAGES.faults, ("project", MESSAGES.compile_error))


def fault_in(message: str) -> Fault | None:
    """None if the message shows neither a traceback nor a compiler's error."""
    if fault := _first(MESSAGES.runner_faults, message):
        return fault
    frames = list(_FRAME.finditer(message))
    if not frames:
        return _first(_WITHOUT_TRACEBACK, message)
    path = in_workspace(next(filter(None, frames[-1].groups())))
    # In pytest's long form the exception comes before its frame.
    exceptions = _EXCEPTION.findall(message, frames[-1].end()) or _EXCEPTION.findall(message)[-1:]
    line = exceptions[0] if exceptions else ""
    is_own = is_test_path(path) and "site-packages/" not in path
    return (_first(MESSAGES.traceback_faults, line) if is_own else None) or Fault("project", line)


def _first(patterns: FaultPatterns, text: str) -> Fault | None:
    for kind, pattern in patterns:
        if match := re.search(pattern, text, re.MULTILINE):
            line = text[text.rfind("\n", 0, match.start()) + 1 :].strip().partition("\n")[0]
            found = match.groupdict()
            return Fault(kind, line, found.get("name") or "", found.get("owner") or "")
    return None
