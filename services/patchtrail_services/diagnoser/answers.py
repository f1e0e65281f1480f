"""Checks an answer, which ends a run with no patch. A bug that was merely not reproduced has no answer."""

import re
from collections.abc import Sequence

from patchtrail_agent.context.workspace_reader import NoSuchPlace, Reader, shortened
from patchtrail_agent.tools import read_tool
from patchtrail_agent.tools.rejected import Rejected
from patchtrail_agent.tools.shell import Shell
from patchtrail_agent.tools.submissions import SubmitAnswer
from patchtrail_code.languages import language_of
from patchtrail_code.languages.file_roles import role_of
from patchtrail_code.languages.syntax import parse
from patchtrail_code.languages.tripwires import bodies_on, with_tripwires
from patchtrail_contracts.artifacts import IssueAnswer, Span
from patchtrail_contracts.events import Analyzed, Diagnosed
from patchtrail_contracts.workspace import Workspace
from patchtrail_runtime.job import Job
from patchtrail_services.diagnoser.hypotheses import without_numbers
from patchtrail_workspace.objects import File

LONGEST_ANSWER = 8000
LONGEST_COMMAND = 4000
LONGEST_OUTPUT = 4000
MOST_CITED = 10
FEWEST_QUOTED = 15
_ASK = ". If you only could not reproduce it, give_up with ask_person: say what you tried, and ask one question."


async def shown_answer(job: Job, shell: Shell, submitted: SubmitAnswer, step: str) -> IssueAnswer:
    if len(submitted.answer) > LONGEST_ANSWER or len(submitted.command) > LONGEST_COMMAND:
        raise Rejected(f"keep the answer under {LONGEST_ANSWER} characters, and the command under {LONGEST_COMMAND}")
    await _require_never_reproduced(job)
    is_bug = any(isinstance(it.event, Analyzed) and it.event.kind == "bug" for it in job.history)
    if is_bug and not (submitted.quote.strip() or submitted.fixed_by):
        raise Rejected("a reported bug is answered only with a quote that calls it intended, or with fixed_by", _ASK)
    base = job.run.workspace.base
    reader = Reader(job.trees, base)
    evidence = await _located(job, reader, submitted.evidence)
    if submitted.quote:
        await _require_quoted(reader, evidence, submitted.quote)

    outcome = await shell.check(f"{step}/answer", submitted.command, base)
    if outcome.exit_status or outcome.limit or not _holds(outcome.output, submitted.shows):
        raise Rejected("the command must exit 0 on the base, and print what you say", f":\n{shell.describe(outcome)}")
    broken = await shell.check(f"{step}/answer-broken", submitted.command, await _broken(job, evidence, is_bug))
    differs = without_numbers(broken.output) != without_numbers(outcome.output)
    if broken.limit or not (broken.exit_status or (differs and not is_bug)):
        raise Rejected(
            "the command does not depend on what you cite, so it shows nothing",
            ". It must fail when the functions that you cite fail."
            if is_bug
            else ". It did the same without those files.",
        )
    if submitted.fixed_by:
        await _require_fixed(shell, submitted, base, step)
    return IssueAnswer(
        text=job.redact(submitted.answer.strip()),
        command=job.redact(submitted.command.strip()),
        output=_excerpt(job.redact(outcome.output).rstrip(), submitted.shows),
        evidence=evidence,
        quote=job.redact(shortened(submitted.quote.strip(), 1000)),
        fixed_by=submitted.fixed_by,
    )


async def _require_never_reproduced(job: Job) -> None:
    """Otherwise a run that found the fix too hard could end by saying that none is needed."""
    for record in job.history:
        if isinstance(record.event, Diagnosed) and (await job.ledger.load(record.event.diagnosis)).must_pass:
            raise Rejected(
                "an earlier attempt had a test that is red on the base, so the run cannot end with an answer",
                ". If nothing should change after all, give_up with ask_person.",
            )


async def _located(job: Job, reader: Reader, places: Sequence[str]) -> tuple[Span, ...]:
    if not 0 < len(places) <= MOST_CITED:
        raise Rejected(f"cite from 1 to {MOST_CITED} places as evidence")
    try:
        return tuple(dict.fromkeys([await read_tool.locate(job, reader, place, []) for place in places]))
    except NoSuchPlace as error:
        raise Rejected(f"the evidence is not in the base: {error}") from None


async def _require_quoted(reader: Reader, evidence: Sequence[Span], quote: str) -> None:
    texts = ["\n".join(await reader.lines(span.path)) for span in evidence]
    if len(quote.strip()) < FEWEST_QUOTED or not any(_holds(text, quote) for text in texts):
        raise Rejected("the quote must be a whole statement, word for word from a file that you cite", _ASK)


async def _broken(job: Job, evidence: Sequence[Span], is_bug: bool) -> Workspace:
    """The base without the cited files. For a bug, reading them is not enough: the cited functions fail instead."""
    base = job.run.workspace.base
    paths = {span.path for span in evidence if not is_bug or role_of(span.path) == "source"}
    if not paths:
        raise Rejected("cite the source code that the command runs, too")
    wired: dict[str, File | None] = {}
    for path in paths if is_bug else ():
        if (file := await job.trees.read(base, path)) and (language := language_of(path)):
            root = parse(language, file.content)
            lines = [range(span.start, span.end + 1) for span in evidence if span.path == path]
            if bodies := {body for each in lines for body in bodies_on(root, each)}:
                wired[path] = File(with_tripwires(language, file.content, bodies), file.mode)
    return base.edited(await job.trees.changes(base, wired or dict.fromkeys(paths)))


async def _require_fixed(shell: Shell, submitted: SubmitAnswer, base: Workspace, step: str) -> None:
    commit = submitted.fixed_by
    if not re.fullmatch("[0-9a-f]{7,64}", commit):
        raise Rejected("fixed_by must be a commit's id")

    async def passes_at(name: str, revision: str) -> bool:
        script = (
            f"git merge-base --is-ancestor {revision} HEAD && git archive {revision} | tar -xm || exit 0\n"
            f"({submitted.command}\n)\nprintf '\\n{name}: %s\\n' $?"
        )
        outcome = await shell.check(f"{step}/answer-{name}", script, base)
        if outcome.limit or not (status := re.search(rf"^{name}: (\d+)\s*\Z", outcome.output, re.MULTILINE)):
            raise Rejected(f"{revision} could not be tried; it must be in the base's history", _ASK)
        return status[1] == "0"

    if not await passes_at("fixed", commit) or await passes_at("unfixed", f"{commit}^"):
        raise Rejected(f"the command must pass at {commit}, and fail at its parent", _ASK)


def _holds(text: str, words: str) -> bool:
    """Lines may be broken elsewhere."""
    return bool(words.strip()) and " ".join(words.split()) in " ".join(text.split())


def _excerpt(output: str, shows: str) -> str:
    """Of a long output, the part around the words that matter."""
    place = max(output.find(shows.strip().splitlines()[0]), 0)
    start = max(min(place - LONGEST_OUTPUT // 4, len(output) - LONGEST_OUTPUT), 0)
    end = start + LONGEST_OUTPUT
    return "…" * (start > 0) + output[start:end] + "…" * (end < len(output))
