"""The fixed words of a pull request and a status comment. English is here, and each other language in `languages/`."""

import functools
import re
from pathlib import Path
from typing import NamedTuple

import msgspec

from patchtrail_contracts.base import Value
from patchtrail_contracts.events import Analyzed
from patchtrail_contracts.run import Run
from patchtrail_ledger.client import Ledger


class Count(int):
    """`{n:test}` gives "1 test" or "2 tests", and `{n}` the number alone."""

    def __format__(self, noun: str) -> str:
        return f"{int(self)} {noun}{'' if self == 1 else 's'}" if noun else str(int(self))


class Phrases(NamedTuple):
    language: str = "en"
    expectations: str = "Changed expectations"
    expectations_note: str = "These existing tests now expect something else. Check that the issue calls for it."
    summary: str = "Summary"
    record: str = "Files, criteria and test command"
    change: str = "Change"
    file: str = "File"
    added: str = "added"
    edited: str = "edited"
    deleted: str = "deleted"
    proof: str = "Proof"
    proof_columns: str = "Test | Before | After"
    red_then_green: str = "❌ fails | ✅ passes"
    all_cases: str = "({count} cases)"
    some_cases: str = "({count} of {total} cases)"
    more: str = "And {count} more."
    no_proof: str = "No test proves this change: it is not meant to alter behaviour."
    repaired: str = (
        "The repaired tests failed in {failures} of {tries} runs before, and now passed {passes} times in a row."
    )
    breaks_noticed: str = (
        "The code under test was broken on purpose in {made} ways, and the new tests ({tests}) noticed {noticed}."
    )
    extended: str = "The reproduction was added to after an earlier attempt failed."
    checked_by: str = "{criterion}: checked by {test}"
    unchecked: str = "No test checks this: {criterion}"
    rewritten: str = "The reproduction was rewritten after an earlier attempt failed, without sight of the patch."
    ran: str = "Tests run in a fresh sandbox: {ran}. Broken by this change: {broken}."
    command: str = "Command: {command}"
    not_loaded: str = "Left out, because they cannot run in the sandbox, before this change or after: {tests}"
    too_slow: str = "Not run, because the suite outlasted its time budget: {count:test file}, {tests}"
    follow_renames: str = "These tests only follow the new names, and expect what they did: {files}"
    already_red: str = "Failing before this change too: {tests}"
    skipped: str = "Skipped, before this change and after: {tests}"
    flaky: str = "Flaky, and so not counted: {tests}"
    hooks_passed: str = "The project's commit hooks accept this commit: {hooks}"
    hook_not_run: str = "The commit hook {hook} was not run: {reason}"
    hook_rewrites: str = "A commit hook would rewrite these files, which are delivered as they were tested: {files}"
    risks: str = "Risks"
    unproven: str = "No new test notices if these hunks are undone: {hunks}"
    unread_picture: str = "The issue's picture {name} was not read: {reason}."
    note: str = "Note from the reviewer"
    gap: str = "Known gap: {text}"
    facts: str = "Found along the way"
    reached_by: str = "These tests run the changed code, and pass before and after: {tests}"
    not_tried: str = "There was no time to undo {count:hunk} and see whether a new test notices."
    # The challenge.
    regression_at: str = "**Regression** at {place}."
    gap_at: str = "**Gap** at {place}."
    asked_for: str = "The issue says: {quote}"
    input: str = "Input:"
    before: str = "Before:"
    now: str = "Now:"
    test_heading: str = "A test to copy"
    test_to_copy: str = "In {path}:"
    nothing_found: str = "The challenger found nothing that matters. {tried}"
    what_else_changes: str = "What else changes"
    known_gaps: str = "Known gaps"
    challenged: str = "A model with fresh context tried to break this patch. {tried}"
    mended: str = "It broke an earlier patch, and this one passes its test: {summary}"
    challenge_off: str = "The challenger was off, so nothing tried to break this patch."
    challenge_unfinished: str = "The challenger did not finish its attempt to break this patch."
    challenge_spent: str = "The challenger's rounds were used up, so this last patch met only its earlier findings."
    challenge_gate: str = (
        "The challenge leaves no regression that matters: {mended:finding} mended, {differences:other difference}, "
        "{gaps:known gap}."
    )
    # Why each gate passed.
    no_fault: str = "The change is not meant to alter behaviour, so there is no fault to reproduce."
    root_gate: str = "A check confirmed the cause, and {tests:test} reproduced it on the base."
    patch_gate: str = "The edits to {files:file} apply cleanly to the base."
    test_gate: str = "{ran:test} ran: {fixed} turned from red to green, and none broke."
    test_gate_unproven: str = "{ran:test} ran and none broke. None turned from red to green, so no test shows a fix."
    test_gate_none_broke: str = "{ran:test} ran and none broke."
    test_gate_red: str = "Red on the base too: {count:test}."
    test_gate_not_run: str = "Not run: {count:test file}."
    diff_gate: str = "No rule refuses the {lines:changed line} outside tests; {remarks:remark}."
    description_gate: str = "Its {files:file}, {proofs:proof} and counts match the record."
    accept_gate: str = "A model with fresh context reviewed the patch and approved it."
    # The table of gates.
    gates_passed: str = "{passed} of {total} gates passed"
    gate_columns: str = "Gate | Result | Evidence | Events"
    gate_source: str = "Patchtrail run `{run}`, event {event}, hash `{hash}`."
    # Delivery.
    moved: str = (
        "{branch} moved to {commit} during the run, so the patch was tested on that commit too: "
        "{passed} of {ran} tests passed, and it broke none."
    )
    shortened: str = "Some lines are left out to fit the forge's limit; `pr.md` has them all."
    pushed: str = "Added {commit}."
    supersedes: str = "Supersedes {pulls}, which was sent back."
    superseded: str = "This was sent back, and {pull} supersedes it."
    left_open: str = "It stays open, because the commits that were added here are not in that one."
    # A posted check or review.
    judged: str = "Patchtrail ran this change at {commit}."
    verdict_shortened: str = "The rest is left out to fit the forge's limit; {command} has it all."
    # The status comment.
    working: str = "**Working** on this issue."
    following_up: str = "**Working** on a follow-up to {pull}."
    waiting: str = "**Waiting for an answer.**"
    reply: str = "Reply here, starting with {mention}."
    ready: str = "**Done.** {url} is ready for review. All {gates} gates passed."
    followed_up: str = "**Done.** {url} has a new commit. All {gates} gates passed."
    approve: str = "To approve, comment {command} and nothing else. Any other reply to {mention} asks for a new plan."
    answered: str = "**Answered.** Nothing was changed."
    disagree: str = "If this misses the point, mention {mention} and say why."
    quoted: str = "The project says:"
    fixed_by: str = "The command below fails before commit {commit}, and passes with it."
    shown_by: str = "This was run in a fresh sandbox, at {commit}:"
    printed: str = "It printed:"
    see: str = "See {places}."
    failed: str = "**Failed.**"
    retry: str = "Comment {command} to go on from there, with no finished work paid for again."
    try_again: str = "Mention {mention} to start again from the beginning."
    stopped: str = "**Stopped.** Mention {mention} to start again."
    run: str = "Patchtrail run `{run}`"


class Language(Value, forbid_unknown_fields=True):
    """A file in `languages/`, named by its ISO 639-1 code."""

    #: The fields of `Phrases`. One that is left out stays in English.
    phrases: dict[str, str]
    #: By topic, a pattern for the headings of a pull request template that ask for it.
    template_headings: dict[str, str] = {}
    #: For a language with a script of its own: a pattern for one letter, and one that tells its titles from others'.
    letters: str = ""
    title_pattern: str = ""

    def writes(self, title: str) -> bool:
        letters = len(re.findall(self.letters, title)) if self.letters else 0
        return 2 * letters > 3 * len(re.findall("[A-Za-z]+", title)) and bool(re.search(self.title_pattern, title))


@functools.cache
def languages() -> dict[str, Language]:
    files = sorted(Path(__file__).with_name("languages").glob("*.toml"))
    return {file.stem: msgspec.toml.decode(file.read_bytes(), type=Language) for file in files}


def phrases_in(code: str) -> Phrases:
    language = languages().get(code)
    return Phrases(code, **language.phrases) if language else Phrases()


async def phrases_for(ledger: Ledger, run: Run) -> Phrases:
    """In the issue's language. Until the analyzer has named one other than its default, the title's script tells."""
    analyzed = run.find(Analyzed)
    code = (await ledger.load(analyzed.analysis)).language if analyzed else "en"
    if code == "en":
        title = (await ledger.load(run.started.issue)).title
        code = next((other for other, language in languages().items() if language.writes(title)), code)
    return phrases_in(code[:2].lower())
