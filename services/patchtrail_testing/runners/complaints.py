"""How a wrapper's own steps failed, as test cases, so that an old failure of theirs excuses no new one."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from patchtrail_contracts.test_results import TestCase
from patchtrail_contracts.text import without_escape_sequences
from patchtrail_testing.ids import file_of, short_name
from patchtrail_testing.results import RED

#: Follows the command in a complaint's id. It is not `::`, for a test takes the status of a red parent.
SAID = " said: "
_MOST_COUNTED = 200
_COMPLAINT = re.compile(
    r"(?i:\b(?:fail(?:s|ed|ure|ing)?|errors?|not ok|fatal|panic(?:ked)?|not found|exit(?:ed)?)\b)|[a-z]Error\b|[✗✖✘×]"
)
_SUCCESS = re.compile(r"^(?:ok|PASS(?:ED)?|[✓✔])(?!\w)|\.\.\. ok$")
_COUNT = re.compile(
    r"(?i)\b(?:(\d+) (?:\w+ )?(?:fail(?:ed|ing|ures?)|errors?)|(?:fail(?:ed|ures)?|errors)[:=] ?(\d+)|fail (\d+)$)\b"
)
_EXIT_STATUS = re.compile(r"(?i)(?:\berror|\bexit\w*|\bcode|\bstatus)\W+$")
_UNSTEADY = re.compile(r"\S*/(?:tmp|_logs)/\S+|0x[\da-f]+|\*\*\* | \(ignored\)")
_NUMBER = re.compile(r"(?<![\w.-])\d[\d.]*(?: ?[mµn]?s\b)?")
_PASSED = re.compile(r"(?m)^\s*(?:ok\b[ \d]*(?:- )?|PASS(?:ED)?:? +)(\S[^#\n]*?)(?: +(?:\(|in )?[\d.]+ ?m?s\)?)?\s*$")
_AVA_SUMMARY = re.compile(r"(?m)^ +\d+ tests? (?:passed|failed)$")


def is_complaint(test: str) -> bool:
    """A complaint never passes; it only goes away."""
    return SAID in test and "::" not in test.partition(SAID)[2] and not test.partition(SAID)[2].startswith("ok ")


def has_runner(tests: Iterable[str]) -> bool:
    """Whether a known runner reported any of these, as opposed to a wrapper and the lines that it printed."""
    return any("::" in test and SAID not in test for test in tests)


def said_by(commands: Iterable[str], tests: Iterable[str]) -> set[str]:
    prefixes = tuple(command + SAID for command in commands)
    return {test for test in tests if test.startswith(prefixes)}


def complaints(command: str, output: str, exit_status: int, tests: Sequence[TestCase]) -> Iterator[TestCase]:
    """A red case for each line that tells of a failure, less what varies by itself and what `tests` account for."""
    red = [case for case in tests if case.status in RED]
    explained = {line.strip("E ") for case in red for line in case.message.splitlines()}
    names = {file_of(case.id).rpartition("/")[2] for case in tests} | {short_name(case.id) for case in red}
    said = Counter({f"exit status {exit_status}": 1})
    for line in map(str.strip, without_escape_sequences(output).splitlines()):
        if not _COMPLAINT.search(line) or _SUCCESS.search(line) or line.strip("E ") in explained:
            continue
        counts = [int("".join(groups)) for groups in _COUNT.findall(line)]
        if counts:
            # Fewer failures are no new complaint. Where tests report, the totals are their runner's.
            said["a failure was counted"] += 0 if tests else sum(counts)
        elif not any(name in line for name in names if len(name) > 3):
            said[_steady(line)] += 1
    for line, count in said.items():
        for number in range(1, min(count, _MOST_COUNTED) + 1):
            yield TestCase(command + SAID + line + (f" ({number})" if number > 1 else ""), "failed", message=line)


def passes(command: str, output: str) -> Iterator[TestCase]:
    """The lines by which a script says that a test passed: `ok 1 - NAME` as in TAP, `PASS: NAME`, or AVA's tick."""
    output = without_escape_sequences(output)
    # Linters and builders print ticks too.
    if _AVA_SUMMARY.search(output):
        output = output.replace("✔", "ok")
    for name in _PASSED.findall(output):
        yield TestCase(command + SAID + "ok " + _steady(name), "passed")


def _steady(line: str) -> str:
    line = _UNSTEADY.sub("", line[:300]).replace("::", ":")
    return _NUMBER.sub(lambda number: number[0] if _EXIT_STATUS.search(line[: number.start()]) else "N", line)
