"""Builds prompts so that a provider's cache serves all but the tail.

The prefix is the same bytes on every call of a run. What the run knows then grows in the route's order (issue,
analysis, code, diagnosis), and what only this stage is told comes last.
"""

import functools
import re
from collections.abc import Iterable, Sequence
from importlib.resources import files

from patchtrail_agent.context import relevant_code
from patchtrail_agent.context.guides import guides_for, root_guides
from patchtrail_agent.context.relevant_code import NAMED_BUDGET, READ_BUDGET, Handout
from patchtrail_agent.context.workspace_reader import Reader, shortened
from patchtrail_agent.editing import display
from patchtrail_agent.editing.renames import fold_renames
from patchtrail_agent.messages import StagePrompt
from patchtrail_contracts.artifacts import Analysis, Diagnosis, StageNote
from patchtrail_contracts.events import Analyzed, Diagnosed, PatchApplied, Prepared, Recalled, Searched, Understood
from patchtrail_contracts.stages import Stage
from patchtrail_contracts.text import first_few
from patchtrail_contracts.workspace import Workspace
from patchtrail_runtime.job import Job
from patchtrail_testing import describe_run, ids

LONGEST_ISSUE = 30_000
LONGEST_DIFF = 60_000
LONGEST_TRIAL = 12_000
MOST_SUITES = 10
MOST_RED = 40
MOST_TOP_NAMES = 60
COMMAND_TIMEOUT_S = 120
# A file's first header stays where no later one names it, as when only its mode changes.
_REDUNDANT_HEADERS = re.compile(r"^(diff --git .*\nindex .*\n--- .*\n|index .*\n)", re.MULTILINE)
_BINARY = re.compile(r"^GIT binary patch\n(?:(?!diff --git ).*\n)*", re.MULTILINE)
_EXCERPT = re.compile(r"^--- (.+):\d+-\d+ of \d+", re.MULTILINE)
_NOTE_LABELS = {"fact": "Fact", "gap": "Known gap", "unmet": "Unmet criterion"}


@functools.cache
def read_prompt(package: str, name: str = "prompt.md") -> str:
    return files(package).joinpath(name).read_text(encoding="utf-8").strip()


def section(title: str, *parts: str) -> str:
    body = "\n".join(part for part in parts if part)
    return f"# {title}\n{body}" if body else ""


def note_rows(notes: Iterable[StageNote]) -> list[str]:
    return [f"{_NOTE_LABELS[note.kind]}: {note.text}" for note in notes]


def longest_timeout_s(job: Job) -> float:
    return max(COMMAND_TIMEOUT_S, job.run.settings.test_timeout_s)


async def build_prompt(
    job: Job, *own: str, to_edit: Sequence[str] = (), instruction: Sequence[str] = ("prompt.md",)
) -> StagePrompt:
    """All that the run knows so far, then the files `to_edit`, the stage's `own` sections and its instruction."""
    run, reader = job.run, Reader(job.trees, job.run.workspace.base)
    handout = Handout(reader)
    known = [await _issue(job)]
    tail: list[str] = []
    tried: set[str] = set()

    async def new_guides(paths: Iterable[str] = ()) -> str:
        """Those that govern the code shown so far, and `paths`."""
        told = "\n".join([*known, *tail])
        guides = await guides_for(reader, [*_EXCERPT.findall(told), *paths])
        return "\n".join(guide for guide in guides if guide not in told)

    if analyzed := run.find(Analyzed):
        analysis = await job.ledger.load(analyzed.analysis)
        known.append(_analysis(analysis))
    if analyzed and (understood := run.find(Understood)):
        understanding = await job.ledger.load(understood.understanding)
        code = [*await handout.named(understanding), *await handout.lines(analysis.read, READ_BUDGET)]
        known += [await _hints(job), section("Code that the analysis names, as the base has it", *code)]
        known.append(await new_guides())
        if diagnosed := run.find(Diagnosed):
            diagnosis = await job.ledger.load(diagnosed.diagnosis)
            known.append(await _diagnosis(job, handout, diagnosis))
            known.append(await new_guides(change.path for change in diagnosis.changes))
            if job.request.stage in (Stage.PLAN, Stage.CODE):
                tail += await _groundwork(job, handout, diagnosis)
                tried = {change.path for change in diagnosis.trial}
        else:
            # Search's guesses serve only to find the cause, so no later stage gets them.
            findings = await job.ledger.load(run.result(Searched).findings)
            tail.append(section("Leads from search, which may be wrong", *await handout.leads(findings, understanding)))
    # A trial fix shows what matters in its files.
    untried = [path for path in to_edit if path not in tried]
    to_change = await handout.files_to_edit(untried, Reader(job.trees, run.workspace))
    tail += [section("Your files, without the lines shown above", *to_change), await _earlier_attempts(job), *own]
    tail.append(await new_guides([*to_edit, *run.workspace.paths]))
    package = f"patchtrail_services.{job.request.stage.service}"
    tail.append(section("Your stage", "\n\n".join(read_prompt(package, name) for name in instruction)))
    return StagePrompt(await _prefix(job, reader), tuple(filter(None, known)), "\n\n".join(filter(None, tail)))


async def fresh_prompt(job: Job, instruction: str, *own: str) -> StagePrompt:
    """Only the issue and what people have said, so that no earlier stage's reading of them steers this one."""
    run, reader = job.run, Reader(job.trees, job.run.workspace.base)
    said = section("The user says", *[(await job.ledger.load(note)).text for note in run.guidance])
    stage = section("Your stage", read_prompt(f"patchtrail_services.{job.request.stage.service}", instruction))
    tail = [said, *own, *await guides_for(reader, run.workspace.paths), stage]
    return StagePrompt(await _prefix(job, reader), (await _issue(job),), "\n\n".join(filter(None, tail)))


async def diff_text(job: Job, old: Workspace, new: Workspace, context: int = 3, longest: int = LONGEST_DIFF) -> str:
    """Where a diff is too long, renames are folded and the longest files cut first, so that neither hides code."""
    diff = _BINARY.sub("(binary file)\n", display(await job.trees.diff(old, new, context)))
    diff = fold_renames(diff) if len(diff) > longest else diff
    parts = [_REDUNDANT_HEADERS.sub("", part) for part in re.split(r"(?m)^(?=diff --git )", diff)]
    room = longest
    for done, length in enumerate(sorted(map(len, parts))):
        longest = max(room // (len(parts) - done), 200)
        if length > longest:
            break
        room -= length
    return "".join(shortened(part, longest) for part in parts).rstrip("\n")


def frozen_tests(job: Job) -> Workspace:
    """The base with the reproduction, and no patch."""
    frozen = job.run.find(PatchApplied, Stage.FREEZE)
    return job.run.workspace.base.edited(frozen.changes if frozen else ())


async def _prefix(job: Job, reader: Reader) -> str:
    setup = await job.ledger.load(job.run.result(Prepared).setup)
    names = sorted((name for name in await reader.listing("") if name[0] != "."), key=lambda name: name[-1] != "/")
    suites = list(setup.nested.items())[:MOST_SUITES]
    build = setup.environment.build
    facts = [
        f"At the root: {' '.join(names[:MOST_TOP_NAMES])}{' …' * (len(names) > MOST_TOP_NAMES)}",
        f"Tests run with: {setup.command}",
        *(f"Tests in {place} run with: {suite.command}" for place, suite in suites),
        setup.naming,
        f"Before each command or test, your edits are built for you with: {build}" if build else "",
        f"A command is stopped after {COMMAND_TIMEOUT_S} s, or after its timeout_s, "
        f"which may be up to {longest_timeout_s(job):g}.",
    ]
    rules = read_prompt("patchtrail_agent.context", "rules.md")
    return f"{rules}\n\n{section('Project', *facts, *await root_guides(reader))}"


async def _issue(job: Job) -> str:
    issue = await job.ledger.load(job.run.started.issue)
    return f"<issue>\n{shortened(issue.text, LONGEST_ISSUE)}\n</issue>"


def _analysis(analysis: Analysis) -> str:
    criteria = [f"{number}. {text}" for number, text in enumerate(analysis.success_criteria, 1)]
    constraints = [f"Constraint: {text}" for text in analysis.constraints]
    unknown = [f"Not known: {text}" for text in analysis.missing_information]
    return section(f"Success criteria ({analysis.kind})", *criteria, *constraints, *unknown, *note_rows(analysis.notes))


async def _hints(job: Job) -> str:
    hints = await job.ledger.load(job.run.result(Recalled).hints)
    rows = [f"- {hint.kind}: {hint.text}" for hint in hints.entries]
    return section("Hints from earlier runs (not evidence; the code may have changed)", *rows)


async def _diagnosis(job: Job, handout: Handout, diagnosis: Diagnosis) -> str:
    rows = [f"{'Confirmed' if each.confirmed else 'Not confirmed'}: {each.claim}" for each in diagnosis.hypotheses]
    rows += note_rows(diagnosis.notes)
    rows += [f"No test checks criterion {number}." for number, test in enumerate(diagnosis.checked_by, 1) if not test]
    cited = [span for hypothesis in diagnosis.hypotheses if hypothesis.confirmed for span in hypothesis.evidence]
    rows += [*await handout.lines(cited, NAMED_BUDGET), relevant_code.callers(diagnosis.callers)]
    tests = await diff_text(job, job.run.workspace.base, frozen_tests(job), context=1) if diagnosis.changes else ""
    frozen = [
        tests,
        _listed("These must turn green", [*dict.fromkeys(map(ids.without_parameters, diagnosis.must_pass))]),
    ]
    frozen.append(_listed("These were added because an earlier patch failed them", diagnosis.counterexamples))
    if red := diagnosis.red:
        failing = [case.id for case in red.cases if any(ids.overlap(case.id, test) for test in diagnosis.must_pass)]
        # The cases of one test mostly fail alike, so the first stands for the rest.
        firsts = {ids.without_parameters(test): test for test in reversed(failing)}
        frozen.append(f"On the base: {await describe_run(job, red, firsts.values())}")
    if repair := diagnosis.to_repair:
        rows.append(_listed(f"These failed in {repair.failures} of {repair.tries} runs on the base", repair.tests))
        rows.append(await describe_run(job, repair.first_failure, repair.tests))
    return "\n\n".join([section("Diagnosis", *rows), section("Frozen tests", *frozen)]).strip()


def _listed(label: str, tests: Sequence[str]) -> str:
    return "\n".join([f"{label}:", *(f"- {test}" for test in first_few(tests, MOST_RED))]) if tests else ""


async def _groundwork(job: Job, handout: Handout, diagnosis: Diagnosis) -> list[str]:
    """What the diagnoser looked at and tried, for those who make the fix."""
    base = job.run.workspace.base
    if not diagnosis.trial:
        read = await handout.lines(reversed(diagnosis.read), READ_BUDGET)
        return [section("More code that the diagnoser read", *read)]
    # Most of what was read led nowhere, and a trial shows which of it matters.
    places = ", ".join(dict.fromkeys(f"{span.path}:{span.start}-{span.end}" for span in diagnosis.read))
    title = (
        f"The diagnoser's trial fix, which {'passes the frozen tests but ' * bool(diagnosis.must_pass)}is NOT applied"
    )
    trial = await diff_text(job, base, base.edited(diagnosis.trial), context=6, longest=LONGEST_TRIAL)
    return [section(title, trial), section("The diagnoser also read", places)]


async def _earlier_attempts(job: Job) -> str:
    """Each new attempt is told what failed and why, and what people have said."""
    rows = []
    for attempt in job.run.failed_attempts:
        lesson = (await job.ledger.load(attempt.classified.lesson)).text
        told = dict.fromkeys([attempt.failure.reason, lesson])
        # What a coder says as it gives up may tell of its patch, which must not shape the tests.
        if attempt.stage is Stage.CODE and (len(told) > 1 or job.request.stage in (Stage.ANALYZE, Stage.DIAGNOSE)):
            del told[attempt.failure.reason]
        # The lesson of a review or a challenge holds all its objections, and its reason only the first.
        said = lesson.removeprefix("- ") if attempt.stage in (Stage.REVIEW, Stage.WEIGH) else " ".join(told)
        rows.append(f"- Failed at {attempt.stage}: {said}")
    rows += [f"- The user says: {(await job.ledger.load(note)).text}" for note in job.run.guidance]
    return section("What went wrong earlier, and what people have said", *rows)
