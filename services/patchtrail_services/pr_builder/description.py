"""The sections of a description, in the order in which a reviewer needs them."""

import re
from collections.abc import Iterable, Sequence
from typing import Literal, NamedTuple

from patchtrail_forge.pull_request.claims import file_row, proof_row
from patchtrail_forge.pull_request.markdown import code, prose
from patchtrail_forge.pull_request.phrases import Count, Phrases
from patchtrail_services.pr_builder.run_summary import RunSummary

Topic = Literal["expectations", "cause", "change", "proof", "risks", "note", "issue"]

MOST_LISTED = 10
_PICTURE = re.compile(
    r"!\[[^\]\n]{0,300}\][(\[]|<img\b|/user-attachments/assets/|://\S{1,500}\.(png|jpe?g|gif|webp)\b", re.I
)
_PLAIN_URL = re.compile(r"https?://[\w.:/%~-]+")
# These have a section or a line of their own.
_TOLD_ELSEWHERE = ("changed_expectations", "unproven_hunks", "unproven_refactor")


class Section(NamedTuple):
    topic: Topic
    heading: str
    text: str


def sections_of(story: RunSummary) -> list[Section]:
    words = story.words
    sections = (
        Section("expectations", words.expectations, _expectations(story, words)),
        Section("cause", words.cause if story.analysis.kind == "bug" else words.need, _cause(story)),
        Section("change", words.change, _change(story, words)),
        Section("proof", words.proof, _proof(story, words)),
        Section("risks", words.risks, _risks(story, words)),
        Section(
            "note", words.note, _paragraphs(*(f"> {prose(line)}" for line in story.note.splitlines() if line.strip()))
        ),
        Section("issue", "", _link(story.issue.url)),
    )
    return [section for section in sections if section.text]


def _expectations(story: RunSummary, words: Phrases) -> str:
    tests = story.report.changed_expectations
    return _paragraphs(words.expectations_note, _bullets(map(code, tests))) if tests else ""


def _cause(story: RunSummary) -> str:
    claims = [
        f"{prose(hypothesis.claim)} ({_some([f'{span.path}:{span.start}' for span in hypothesis.evidence])})"
        if hypothesis.evidence
        else prose(hypothesis.claim)
        for hypothesis in story.diagnosis.hypotheses
        if hypothesis.confirmed
    ]
    return _paragraphs(prose(story.analysis.phenomenon), *claims)


def _change(story: RunSummary, words: Phrases) -> str:
    summaries = [prose(summary) for summary in story.summaries if summary.strip()]
    table = _table(f"{words.file} | {words.change}", [file_row(change, words) for change in story.changes])
    return _paragraphs(summaries[0] if len(summaries) == 1 else _bullets(summaries), table)


def _proof(story: RunSummary, words: Phrases) -> str:
    report = story.report
    # The frozen reproduction comes first.
    proving = sorted(report.fixed, key=lambda test: test not in story.diagnosis.must_pass)
    rows = [proof_row(test, words) for test in proving[:MOST_LISTED]]
    facts = (
        *(
            (words.checked_by if test else words.unchecked).format(
                criterion=prose(criterion.rstrip(".。")), test=code(test.rpartition("::")[2])
            )
            for criterion, test in zip(story.analysis.success_criteria, story.diagnosis.checked_by, strict=False)
        ),
        words.ran.format(ran=len(report.ran), broken=len(report.broken)),
        words.reached_by.format(tests=_some(story.review.reached_by)) if story.review.reached_by else "",
        words.command.format(command=code(story.test_command)),
        words.left_out.format(count=report.test_files_left_out) if report.test_files_left_out else "",
        words.too_slow.format(tests=_some(report.too_slow)) if report.too_slow else "",
        words.already_red.format(tests=_some(report.failing_on_base)) if report.failing_on_base else "",
        words.flaky.format(tests=_some(report.flaky)) if report.flaky else "",
        words.rewritten if story.reproduction_was_rewritten else "",
    )
    return _paragraphs(
        _table(words.proof_columns, rows) if rows else words.no_proof,
        words.more.format(count=len(proving) - len(rows)) if len(proving) > len(rows) else "",
        _bullets(facts),
    )


def _risks(story: RunSummary, words: Phrases) -> str:
    hunks = [f"{hunk.path}:{hunk.start}" for hunk in story.report.unproven_hunks]
    remarks = [
        f"{code(remark.path)}: {prose(remark.message)}" if remark.path else prose(remark.message)
        for remark in story.review.remarks
        if remark.source not in _TOLD_ELSEWHERE
    ]
    return _bullets(
        [
            *map(prose, story.review.risks[:MOST_LISTED]),
            *remarks[:MOST_LISTED],
            words.more.format(count=len(remarks) - MOST_LISTED) if len(remarks) > MOST_LISTED else "",
            words.unproven.format(hunks=_some(hunks)) if hunks else "",
            words.not_tried.format(count=Count(story.report.hunks_not_tried)) if story.report.hunks_not_tried else "",
            words.pictures if _PICTURE.search(story.issue.body) else "",
        ]
    )


def _link(url: str | None) -> str:
    """The keyword is the forge's, so it is the same in every language."""
    if not url:
        return ""
    return f"Closes {url}" if _PLAIN_URL.fullmatch(url) else code(url)


def _some(names: Sequence[str]) -> str:
    rest = f" (+{len(names) - MOST_LISTED})" if len(names) > MOST_LISTED else ""
    return ", ".join(map(code, names[:MOST_LISTED])) + rest


def _table(columns: str, rows: Iterable[str]) -> str:
    return "\n".join([f"| {columns} |", "|" + " --- |" * (columns.count("|") + 1), *rows])


def _bullets(lines: Iterable[str]) -> str:
    return "\n".join(f"- {line}" for line in dict.fromkeys(lines) if line)


def _paragraphs(*blocks: str) -> str:
    return "\n\n".join(block for block in blocks if block)
