"""Builds prompts so that a provider's cache serves all but the tail.

The prefix is the same bytes on every call of a run. What the run knows then grows in the route's order (issue,
analysis, code, diagnosis), and what only this stage is told comes last.
"""

import functools
import re
from collections.abc import Sequence
from importlib.resources import files

from patchtrail_agent.context import relevant_code
from patchtrail_agent.context.workspace_reader import Reader, shortened
from patchtrail_agent.editing import display
from patchtrail_agent.messages import StagePrompt
from patchtrail_code import is_test_path
from patchtrail_contracts.artifacts import Analysis
from patchtrail_contracts.events import Analyzed, Diagnosed, PatchApplied, Prepared, Recalled, Searched, Understood
from patchtrail_contracts.stages import Stage
from patchtrail_contracts.workspace import Workspace
from patchtrail_runtime.job import Job

LONGEST_ISSUE = 30_000
LONGEST_DIFF = 60_000
MOST_CITED_LINES = 160
MOST_SUITES = 10
MOST_RED = 8
# A file's first header stays where no later one names it, as when only its mode changes.
_REDUNDANT_HEADERS = re.compile(r"^(diff --git .*\nindex .*\n--- .*\n|index .*\n)", re.MULTILINE)


@functools.cache
def read_prompt(package: str, name: str = "prompt.md") -> str:
    return files(package).joinpath(name).read_text(encoding="utf-8").strip()


def section(title: str, *parts: str) -> str:
    body = "\n".join(part for part in parts if part)
    return f"# {title}\n{body}" if body else ""


async def build_prompt(job: Job, *own: str, to_edit: Sequence[str] = ()) -> StagePrompt:
    """All that the run knows so far, then the stage's `own` sections and its instruction.

    Of each file `to_edit` that the rest does not show, the start is added.
    """
    reader = Reader(job.trees, job.run.workspace.base)
    issue = await job.ledger.load(job.run.started.issue)
    openings: list[str] = []
    sections = [f"<issue>\n{shortened(issue.text, LONGEST_ISSUE)}\n</issue>"]
    if analyzed := job.run.find(Analyzed):
        sections.append(_analysis(await job.ledger.load(analyzed.analysis)))
    if job.run.find(Understood):
        code, shown = await _code(job, reader)
        sections += [await _hints(job), code]
        if job.run.find(Diagnosed):
            sections.append(await _diagnosis(job, reader, shown))
        openings = [await relevant_code.opening(reader, path) for path in to_edit if not shown.get(path)]
    service = f"patchtrail_services.{job.request.stage.service}"
    tail = [*openings, await _earlier_attempts(job), *own, section("Your stage", read_prompt(service))]
    return StagePrompt(await _prefix(job, reader), tuple(filter(None, sections)), "\n\n".join(filter(None, tail)))


async def diff_text(job: Job, old: Workspace, new: Workspace, context: int = 3) -> str:
    return shortened(
        _REDUNDANT_HEADERS.sub("", display(await job.trees.diff(old, new, context))).rstrip("\n"), LONGEST_DIFF
    )


def frozen_tests(job: Job) -> Workspace:
    """The base with the reproduction, and no patch."""
    frozen = job.run.find(PatchApplied, Stage.FREEZE)
    return job.run.workspace.base.edited(frozen.changes if frozen else ())


async def failed_attempt(job: Job) -> str:
    """The patch that was last rolled back, and how it failed. The diagnoser must never be shown this."""
    if not job.run.failed_attempts:
        return ""
    standing = {patch.seq for patch in job.run.patches}
    # A later patch is that of a node that runs beside this one.
    earlier = [record for record in job.history if record.seq < job.record.seq and record.seq not in standing]
    gone = [record.event for record in earlier if isinstance(record.event, PatchApplied)]
    gone = [patch for patch in gone if not all(is_test_path(change.path) for change in patch.changes)]
    diff = display(await job.ledger.read(gone[-1].diff)) if gone else ""
    detail = job.run.failed_attempts[-1].failure.detail
    met = display(await job.ledger.read(detail)) if detail else ""
    return section("The last attempt, now rolled back", shortened(diff, 4000), shortened(met, 3000))


async def _prefix(job: Job, reader: Reader) -> str:
    setup = await job.ledger.load(job.run.result(Prepared).setup)
    folders = [name for name in await reader.listing("") if name.endswith("/") and not name.startswith(".")]
    suites = list(setup.nested.items())[:MOST_SUITES]
    facts = [f"Folders: {' '.join(folders[:30])}" if folders else "", f"Tests run with: {setup.command}"]
    facts += [f"Tests in {place} run with: {suite.command}" for place, suite in suites]
    rules = read_prompt("patchtrail_agent.context", "rules.md")
    return f"{rules}\n\n{section('Project', *facts, await relevant_code.guide(reader))}"


def _analysis(analysis: Analysis) -> str:
    criteria = [f"{number}. {text}" for number, text in enumerate(analysis.success_criteria, 1)]
    constraints = [f"Constraint: {text}" for text in analysis.constraints]
    unknown = [f"Not known: {text}" for text in analysis.missing_information]
    return section(f"Success criteria ({analysis.kind})", *criteria, *constraints, *unknown)


async def _hints(job: Job) -> str:
    hints = await job.ledger.load(job.run.result(Recalled).hints)
    rows = [f"- {hint.kind}: {hint.text}" for hint in hints.entries]
    return section("Hints from earlier runs (not evidence; the code may have changed)", *rows)


async def _code(job: Job, reader: Reader) -> tuple[str, relevant_code.Shown]:
    findings = await job.ledger.load(job.run.result(Searched).findings)
    understanding = await job.ledger.load(job.run.result(Understood).understanding)
    shown = await relevant_code.likely_code(reader, findings, understanding)
    pieces = [await reader.excerpt(path, numbers) for path, numbers in shown.items()]
    guide = await relevant_code.nearest_guide(reader, findings.files[0].path) if findings.files else ""
    pieces += [await relevant_code.members(reader, symbol, shown) for symbol in understanding.named]
    other_findings = relevant_code.other_findings(findings, understanding, shown)
    return section("Code found by search, before any edit", *pieces, other_findings, guide), shown


async def _diagnosis(job: Job, reader: Reader, shown: relevant_code.Shown) -> str:
    """Adds the code that it cites to `shown`."""
    diagnosis = await job.ledger.load(job.run.result(Diagnosed).diagnosis)
    rows, cited = [], relevant_code.Shown(set)
    for hypothesis in diagnosis.hypotheses:
        rows.append(f"{'Confirmed' if hypothesis.confirmed else 'Refuted'}: {hypothesis.claim}")
        for span in hypothesis.evidence if hypothesis.confirmed else ():
            unseen = [number for number in range(span.start, span.end + 1) if number not in shown[span.path]]
            cited[span.path].update(unseen[:MOST_CITED_LINES])
    for path, numbers in cited.items():
        rows.append(await reader.excerpt(path, numbers))
        shown[path] |= numbers
    rows += [f"No test checks criterion {number}." for number, test in enumerate(diagnosis.checked_by, 1) if not test]
    tests = await diff_text(job, job.run.workspace.base, frozen_tests(job), context=1) if diagnosis.changes else ""
    red = ", ".join(test.rpartition("::")[2] for test in diagnosis.must_pass[:MOST_RED])
    frozen = section("Frozen tests", tests, red and f"Red on the base: {red}")
    return "\n\n".join([section("Diagnosis", *rows), frozen]).strip()


async def _earlier_attempts(job: Job) -> str:
    """Each new attempt is told what failed and why, and what people have said."""
    rows = []
    for attempt in job.run.failed_attempts:
        lesson = (await job.ledger.load(attempt.classified.lesson)).text
        told = dict.fromkeys([attempt.failure.reason, lesson])
        # What a coder says as it gives up may tell of its patch, which must not shape the tests.
        if attempt.stage is Stage.CODE and (len(told) > 1 or job.request.stage in (Stage.ANALYZE, Stage.DIAGNOSE)):
            del told[attempt.failure.reason]
        rows.append(f"- Failed at {attempt.stage} ({attempt.classified.kind}): {' '.join(told)}")
    rows += [f"- The user says: {(await job.ledger.load(note)).text}" for note in job.run.guidance]
    return section("So far", *rows)
