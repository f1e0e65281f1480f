"""Confirms hypotheses. A check must hold on the base and not on a fix, and the red tests must run the cited code."""

import asyncio
import re
from collections.abc import Sequence

from patchtrail_agent.context.workspace_reader import NoSuchPlace, Reader
from patchtrail_agent.tools import read_tool
from patchtrail_agent.tools.rejected import Rejected
from patchtrail_agent.tools.shell import Shell
from patchtrail_agent.tools.submissions import SubmitDiagnosis
from patchtrail_code.languages import language_of
from patchtrail_code.languages.syntax import parse
from patchtrail_code.languages.tripwires import bodies_on, with_tripwires
from patchtrail_code.snapshot_index import code_index
from patchtrail_contracts.artifacts import Diagnosis, Hypothesis, Span
from patchtrail_contracts.events import Analyzed, Prepared, Searched
from patchtrail_contracts.search_results import Call
from patchtrail_contracts.test_results import TestRun
from patchtrail_runtime.job import Job
from patchtrail_testing import ids, run_tests
from patchtrail_workspace.objects import File

MOST_HYPOTHESES = 6
MOST_CITED_FUNCTIONS = 6
MOST_CALLERS = 30
_CANNOT_FAIL = re.compile(r"(^|;|\|\|)\s*(true|:|exit 0|echo\b[^|;&'\"]*)\s*$")
_NUMBER = re.compile(r"0x[\da-f]+|\d+")
_FUNCTIONS = ("function", "method")


async def checked_on_base(job: Job, shell: Shell, submitted: SubmitDiagnosis, step: str) -> tuple[Hypothesis, ...]:
    guesses = submitted.hypotheses
    if not 0 < len(guesses) <= MOST_HYPOTHESES:
        raise Rejected(f"give from 1 to {MOST_HYPOTHESES} hypotheses")
    base = job.run.workspace.base
    reader = Reader(job.trees, base)
    findings = await job.ledger.load(job.run.result(Searched).findings)
    near = [*submitted.files, *(file.path for file in findings.files[:1])]
    hypotheses, reports = [], []
    for number, guess in enumerate(guesses, 1):
        if not guess.evidence or _CANNOT_FAIL.search(guess.check):
            raise Rejected(f"hypothesis {number} needs evidence in the code, and a check that can fail")
        try:
            evidence = tuple([await read_tool.locate(job, reader, place, near) for place in guess.evidence])
        except NoSuchPlace as error:
            raise Rejected(f"the evidence of hypothesis {number} is not in the base: {error}") from None
        outcome = await shell.check(f"{step}/check-{number}", guess.check, base)
        reports.append(shell.describe(outcome))
        output = job.ledger.keep_bytes(reports[-1].encode())
        hypotheses.append(Hypothesis(guess.claim, evidence, guess.check, outcome.exit_status == 0, output))
    if not any(hypothesis.confirmed for hypothesis in hypotheses):
        raise Rejected("no check exited 0 on the base, so no hypothesis is confirmed:\n" + "\n".join(reports))
    return tuple(hypotheses)


async def tied_to_the_tests(job: Job, shell: Shell, diagnosis: Diagnosis, step: str) -> tuple[Hypothesis, ...]:
    """The hypotheses, of which only those stay confirmed that bear on the red tests."""

    async def holds(number: int, hypothesis: Hypothesis) -> bool:
        if not (hypothesis.confirmed and diagnosis.must_pass):
            return hypothesis.confirmed
        if diagnosis.trial:
            fixed = job.run.workspace.base.edited(diagnosis.trial)
            return await shell.fails(f"{step}/check-{number}-on-trial", hypothesis.check, fixed)
        # A feature's tests may fail before they can reach any code.
        is_bug = job.run.result(Analyzed).kind == "bug"
        return not is_bug or await _is_run(job, f"{step}/tripwires-{number}", diagnosis, hypothesis.evidence)

    confirmed = await asyncio.gather(*(holds(*each) for each in enumerate(diagnosis.hypotheses, 1)))
    if any(confirmed):
        return tuple(each.replace(confirmed=it) for each, it in zip(diagnosis.hypotheses, confirmed, strict=True))
    if diagnosis.trial:
        raise Rejected("your trial fix turns the tests green, yet the check still exits 0 on it, so it shows no cause")
    raise Rejected(
        "your failing tests never enter the code that you cite",
        ". Cite the code that they do run, mend the tests, or show with a trial fix that the cause is where you say.",
    )


async def callers_of_cited(job: Job, hypotheses: Sequence[Hypothesis]) -> tuple[Call, ...]:
    reader, index = Reader(job.trees, job.run.workspace.base), await code_index(job)
    cited = [
        symbol
        for span in (span for hypothesis in hypotheses if hypothesis.confirmed for span in hypothesis.evidence)
        for symbol in await reader.outline(span.path)
        if symbol.kind in _FUNCTIONS and symbol.start <= span.end and span.start <= symbol.end
    ]

    def find() -> tuple[Call, ...]:
        calls = (call for symbol in cited[:MOST_CITED_FUNCTIONS] for call in index.graph.callers(symbol, test_files=0))
        return tuple(dict.fromkeys(call for call in calls if call.certainty != "possible"))[:MOST_CALLERS]

    return await asyncio.to_thread(find)


async def _is_run(job: Job, step: str, diagnosis: Diagnosis, evidence: Sequence[Span]) -> bool:
    """Whether the red tests end otherwise once the cited functions fail on entry. Other code cannot be tried so."""
    workspace = job.run.workspace.base.edited(diagnosis.changes)
    files: dict[str, File | None] = {}
    for path in {span.path for span in evidence}:
        spans = [span for span in evidence if span.path == path]
        file, language = await job.trees.read(workspace.base, path), language_of(path)
        functions = [it for it in await Reader(job.trees, workspace.base).outline(path) if it.kind in _FUNCTIONS]
        inside = all(any(it.start <= span.start and span.end <= it.end for it in functions) for span in spans)
        if not (file and language and inside) or path in workspace.paths:
            return True
        root = parse(language, file.content)
        bodies = [set(bodies_on(root, range(span.start, span.end + 1))) for span in spans]
        if not all(bodies):
            return True
        files[path] = File(with_tripwires(language, file.content, set().union(*bodies)), file.mode)
    setup = await job.ledger.load(job.run.result(Prepared).setup)
    wired = workspace.edited(await job.trees.changes(workspace, files))
    run = await run_tests(job, step, setup, wired, diagnosis.targets)

    def endings(run: TestRun | None) -> set[tuple[str, str, str]]:
        cases = [
            it for it in (run.cases if run else ()) if any(ids.overlap(it.id, test) for test in diagnosis.must_pass)
        ]
        return {(case.id, case.status, without_numbers(case.message)) for case in cases}

    return endings(run) != endings(diagnosis.red)


def without_numbers(output: str) -> str:
    """Addresses, times and line numbers differ between two runs that end alike."""
    return _NUMBER.sub("", output)
