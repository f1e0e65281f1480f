"""The sections of a description, in the order in which a reviewer needs them."""

import re
from collections.abc import Iterable, Sequence
from typing import Literal, NamedTuple

from patchtrail_contracts.artifacts import Span
from patchtrail_forge.pull_request.claims import file_row, proof_of_tests, proof_rows
from patchtrail_forge.pull_request.findings import before_and_after, shortfall
from patchtrail_forge.pull_request.markdown import code, prose
from patchtrail_forge.pull_request.phrases import Count, Phrases
from patchtrail_forge.pull_request.pictures import unread_pictures
from patchtrail_services.pr_builder.run_summary import RunSummary
from patchtrail_testing.ids import file_of, files_of, short_name

Topic = Literal["expectations", "cause", "change", "proof", "differences", "gaps", "risks", "note", "issue", "record"]

MOST_LISTED = 10
#: The summaries of more plan nodes than this read better as a list.
MOST_JOINED = 3
_STOPS = ".!?…。！？"
_PLAIN_URL = re.compile(r"https?://[\w.:/%~-]+")
# These have a section or a line of their own.
_TOLD_ELSEWHERE = ("changed_expectations", "unproven_hunks", "unproven_refactor")


class Section(NamedTuple):
    topic: Topic
    heading: str
    text: str


def sections_of(run: RunSummary) -> list[Section]:
    words = run.words
    sections = (
        Section("expectations", words.expectations, _expectations(run, words)),
        Section("cause", words.summary, _cause(run)),
        Section("change", "", _change(run)),
        Section("proof", words.proof, _proof(run, words)),
        Section("differences", words.what_else_changes, _findings(run, "regression")),
        Section("gaps", words.known_gaps, _findings(run, "gap")),
        Section("risks", words.risks, _risks(run, words)),
        Section(
            "note", words.note, _paragraphs(*(f"> {prose(line)}" for line in run.note.splitlines() if line.strip()))
        ),
        Section("issue", "", _link(run.issue.url)),
        Section("record", "", _record(run, words)),
    )
    return [section for section in sections if section.text]


def _expectations(run: RunSummary, words: Phrases) -> str:
    tests = run.report.changed_expectations
    by_file = (
        f"{code(file)}: {_some(list(dict.fromkeys(short_name(test) for test in tests if file_of(test) == file)))}"
        for file in files_of(tests)
    )
    rows = by_file if len(tests) > MOST_LISTED else map(code, tests)
    return _paragraphs(words.expectations_note, _bullets(rows)) if tests else ""


def _cause(run: RunSummary) -> str:
    """One paragraph, which the change goes on from. A symptom that only repeats the issue's title is left out."""
    claims = [
        _sentence(hypothesis.claim, [_place(span) for span in hypothesis.evidence])
        for place, hypothesis in enumerate(run.diagnosis.hypotheses)
        if hypothesis.confirmed and place not in run.review.unconfirmed
    ]
    is_news = run.analysis.phenomenon.strip() != run.issue.title.strip() or not claims
    return " ".join([_sentence(run.analysis.phenomenon) if is_news else "", *claims]).strip()


def _place(span: Span) -> str:
    return f"{span.path}:{span.start}" + (f"-{span.end}" if span.end > span.start else "")


def _change(run: RunSummary) -> str:
    summaries = list(dict.fromkeys(_sentence(summary) for summary in run.summaries if summary.strip()))
    return _bullets(summaries) if len(summaries) > MOST_JOINED else " ".join(summaries)


def _sentence(text: str, places: Sequence[str] = ()) -> str:
    """With its full stop, and before that the places in the code that it speaks of."""
    text = text.strip()
    stop = text[-1] if text.endswith(tuple(_STOPS)) else "." if text else ""
    cited = f" ({_some(list(dict.fromkeys(places)))})" if places else ""
    return f"{prose(text.removesuffix(stop))}{cited}{stop}"


def _record(run: RunSummary, words: Phrases) -> str:
    """What the gates and the curious need, folded away."""
    checked = [
        words.checked_by.format(criterion=criterion, test=code(short_name(test)))
        for criterion, test in _criteria(run)
        if test
    ]
    facts = _bullets(prose(note.text) for note in run.review.notes if note.kind == "fact")
    return _paragraphs(
        f"<details><summary>{words.record}</summary>",
        _table(f"{words.file} | {words.change}", [file_row(change, words) for change in run.changes]),
        _bullets([*checked, words.command.format(command=code(run.test_command))]),
        _paragraphs(f"**{words.facts}**", facts) if facts else "",
        "</details>",
    )


def _criteria(run: RunSummary) -> list[tuple[str, str]]:
    pairs = zip(run.analysis.success_criteria, run.diagnosis.checked_by, strict=False)
    return [(prose(criterion.rstrip(".。")), test) for criterion, test in pairs]


def _proof(run: RunSummary, words: Phrases) -> str:
    report = run.report
    # The frozen reproduction comes first.
    not_loaded = sorted(set(report.not_run) - set(report.too_slow))
    proving = proof_rows(sorted(report.fixed, key=lambda test: test not in run.diagnosis.must_pass), report.ran, words)
    rows, of_tests = proving[:MOST_LISTED], proof_of_tests(report, run.diagnosis.to_repair, words)
    facts = (
        words.ran.format(ran=len(report.ran), broken=len(report.broken)),
        words.reached_by.format(tests=_some(run.review.reached_by)) if run.review.reached_by else "",
        words.not_loaded.format(tests=_some(not_loaded)) if not_loaded else "",
        words.too_slow.format(count=Count(len(report.too_slow)), tests=_some(report.too_slow))
        if report.too_slow
        else "",
        words.follow_renames.format(files=_some(files_of(report.follow_renames))) if report.follow_renames else "",
        words.already_red.format(tests=_some(report.failing_on_base)) if report.failing_on_base else "",
        words.skipped.format(tests=_some(report.skipped)) if report.skipped else "",
        words.flaky.format(tests=_some(report.flaky)) if report.flaky else "",
        *(words.unchecked.format(criterion=criterion) for criterion, test in _criteria(run) if not test),
        words.hooks_passed.format(hooks=_some(run.hooks.passed)) if run.hooks.passed else "",
        *(words.hook_not_run.format(hook=code(name), reason=prose(why)) for name, why in run.hooks.not_run.items()),
        run.revision,
        *_challenge(run, words),
    )
    return _paragraphs(
        _table(words.proof_columns, rows) if rows else of_tests or words.no_proof,
        _bullets(map(code, report.repaired[:MOST_LISTED])),
        words.more.format(count=len(proving) - len(rows)) if len(proving) > len(rows) else "",
        _bullets(facts),
    )


def _challenge(run: RunSummary, words: Phrases) -> list[str]:
    found, rows = run.challenge, list[str]()
    if found:
        rows += [words.challenged.format(tried=prose(found.tried))] if found.attack == "finished" else []
        rows += [words.mended.format(summary=prose(finding.summary)) for finding in found.mended]
    return [*rows, shortfall(found, words)]


def _findings(run: RunSummary, kind: str) -> str:
    """What the challenger showed and the patch still does, each with why it was let through."""
    findings = [finding for finding in (run.challenge.findings if run.challenge else ()) if finding.kind == kind]
    return _paragraphs(
        *(f"{_sentence(it.summary)} {_sentence(it.reason)}\n\n{before_and_after(it, run.words)}" for it in findings)
    )


def _risks(run: RunSummary, words: Phrases) -> str:
    hunks = [f"{hunk.path}:{hunk.start}" for hunk in run.report.unproven_hunks]
    remarks = [
        f"{code(remark.path)}: {prose(remark.message)}" if remark.path else prose(remark.message)
        for remark in run.review.remarks
        if remark.source not in _TOLD_ELSEWHERE
    ]
    return _bullets(
        [
            *(words.gap.format(text=prose(note.text)) for note in run.review.notes if note.kind != "fact"),
            *map(prose, run.review.risks[:MOST_LISTED]),
            *remarks[:MOST_LISTED],
            words.more.format(count=len(remarks) - MOST_LISTED) if len(remarks) > MOST_LISTED else "",
            words.unproven.format(hunks=_some(hunks)) if hunks else "",
            words.not_tried.format(count=Count(run.report.hunks_not_tried)) if run.report.hunks_not_tried else "",
            words.hook_rewrites.format(files=_some(run.hooks.rewritten)) if run.hooks.rewritten else "",
            *unread_pictures(run.issue, words),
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
