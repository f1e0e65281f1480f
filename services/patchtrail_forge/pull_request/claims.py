"""The lines of a description that state facts of the record: how each is written, and how it is read back."""

import re
from collections import Counter
from collections.abc import Collection, Iterable
from typing import NamedTuple

from patchtrail_contracts.artifacts import FailingTests
from patchtrail_contracts.test_results import TestReport
from patchtrail_contracts.workspace import FileChange
from patchtrail_forge.pull_request.markdown import cell
from patchtrail_forge.pull_request.phrases import Phrases
from patchtrail_testing.ids import parents, without_parameters


class Claims(NamedTuple):
    #: Whole rows, as `file_row` and `proof_rows` write them.
    files: set[str]
    proofs: set[str]
    #: How many more rows of proof there are said to be.
    more_proofs: int
    #: How many tests ran and how many broke, each time that it is said.
    counts: set[tuple[int, int]]
    #: The sentences on what became of the first reproduction.
    revisions: set[str]


def file_row(change: FileChange, words: Phrases) -> str:
    verb = words.deleted if not change.after else words.edited if change.before else words.added
    return f"| {cell(change.path)} | {verb} |"


def proof_rows(fixed: Collection[str], ran: Iterable[str], words: Phrases) -> list[str]:
    """A row for each test that turned green, in their order. The cases of one test share a row, which counts them."""
    turned_green = set(fixed)

    def family(test: str) -> str:
        # A subtest belongs to the test that runs it, which is reported too.
        owners = [parent for parent in parents(test) if "::" in parent and parent in turned_green]
        return owners[-1] if owners else without_parameters(test)

    families: dict[str, list[str]] = {}
    for test in fixed:
        families.setdefault(family(test), []).append(test)
    sizes = Counter(name for test in {*ran, *fixed} if (name := family(test)) != test)

    def label(name: str, tests: list[str]) -> str:
        cases = [test for test in tests if test != name]
        if len(cases) <= 1:
            return cell((cases or tests)[0])
        counted = words.all_cases if len(cases) == sizes[name] else words.some_cases
        return f"{cell(name)} {counted.format(count=len(cases), total=sizes[name])}"

    return list(dict.fromkeys(f"| {label(*each)} | {words.red_then_green} |" for each in families.items()))


def proof_of_tests(report: TestReport, failing: FailingTests | None, words: Phrases) -> str:
    """The sentence that stands for rows of proof where a patch adds or repairs tests."""
    if failing and report.repaired:
        return words.repaired.format(failures=failing.failures, tries=failing.tries, passes=report.passes_in_a_row)
    if not report.breaks_noticed:
        return ""
    noticed = len(report.breaks_noticed)
    return words.breaks_noticed.format(
        tests=len(report.new_tests), noticed=noticed, made=noticed + len(report.breaks_missed)
    )


def read_claims(body: str, words: Phrases) -> Claims:
    def rows(*endings: str) -> set[str]:
        return set(re.findall(rf"(?m)^\| `.* \| (?:{'|'.join(map(re.escape, endings))}) \|$", body))

    def numbers(sentence: str) -> str:
        return re.sub(r"\\\{\w+\\\}", r"(\\d+)", re.escape(sentence))

    return Claims(
        files=rows(words.added, words.edited, words.deleted),
        proofs=rows(words.red_then_green),
        more_proofs=sum(map(int, re.findall(rf"\|\n\n{numbers(words.more)}\n", body))),
        counts={(int(ran), int(broken)) for ran, broken in re.findall(rf"(?m)^- {numbers(words.ran)}", body)},
        revisions={sentence for sentence in (words.rewritten, words.extended) if f"\n- {sentence}\n" in body},
    )
