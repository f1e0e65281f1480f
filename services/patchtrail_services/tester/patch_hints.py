"""What a patch's lines suggest about how to test it. A wrong guess costs time; it never blames or excuses a test."""

import asyncio
import difflib
import re

from patchtrail_code import is_test_path
from patchtrail_code.languages import language_of
from patchtrail_runtime.job import Job

_PROCESS_STATE = re.compile(
    rb"\b(environ|putenv|chdir|setlocale|tzset|setrecursionlimit|globalThis|process\.env)\b|\bsys\.(path|modules)\b"
)
_LASTING_STATE = re.compile(
    rb"(?i:cache|memoi[sz]|singleton)|^\s*(global|nonlocal|finally)\b|\b(deep)?copy\(|\.(clear|reset|seed|close)\("
    rb"|\bcls\.\w+\s*[-+|]?=[^=]|\bdef .*=\s*(\[\]|\{\}|set\(\))|\bsetattr\(|\.prototype\b"
)
#: A name outside any function that holds something mutable, or that a function assigns to.
_SHARED_NAME = re.compile(
    rb"(?m)^(?:export )?(?:const )?(\w+)(?::[^=\n]+)? = (?:[\[{]|new |[\w.]*(?:[dD]ict|set|list|deque|Counter)\()"
    rb"|^ {4}(\w+)(?::[^=\n]+)? = (?:\[\]|\{\}|set\(\))\r?\n(?=\s*\n {4}(?:def |@))"
    rb"|^(?:export )?let (\w+)|^ +global (\w+)"
)
_UNORDERED = re.compile(
    rb"\b((frozen)?set|hash|sort(ed)?|Sort\w*|Hash(Map|Set)|union|intersection|difference|random|shuffle)\b"
    rb"|\{[^:{}]+( for |,)[^:{}]*\}|\.keys\(\)\s*[-&|^]|\bmap\["
)


async def may_leak_state(job: Job) -> bool:
    """Whether the patch touches what one test can leave behind for another, which shards would keep apart."""
    for path, lines, content in await _changed_code(job):
        if any(map(_PROCESS_STATE.search, lines)):
            return True
        shared = {name for found in _SHARED_NAME.findall(content) for name in found} - {b"", b"__all__"}
        if not is_test_path(path) and any(
            _LASTING_STATE.search(line) or shared.intersection(re.findall(rb"\w+", line)) for line in lines
        ):
            return True
    return False


async def may_depend_on_hashes(job: Job) -> bool:
    """Whether the patch touches something whose order can differ from one run to the next."""
    return any(_UNORDERED.search(line) for _, lines, _ in await _changed_code(job) for line in lines)


async def _changed_code(job: Job) -> list[tuple[str, list[bytes], bytes]]:
    """Each changed file of code, with its added and removed lines and its new content."""

    def differing(old: list[bytes], new: list[bytes]) -> list[bytes]:
        edits = difflib.SequenceMatcher(None, old, new).get_opcodes()
        return [line for tag, a, b, c, d in edits if tag != "equal" for line in old[a:b] + new[c:d]]

    found = []
    for change in job.run.workspace.changes:
        if language_of(change.path):
            files = [await job.trees.file(version) for version in (change.before, change.after)]
            old, new = (file.content if file else b"" for file in files)
            found.append((change.path, await asyncio.to_thread(differing, old.splitlines(), new.splitlines()), new))
    return found
