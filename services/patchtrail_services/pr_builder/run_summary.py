"""The part of the record that a description tells."""

from dataclasses import dataclass
from typing import Any, TypeVar

import msgspec

from patchtrail_contracts import events as e
from patchtrail_contracts.artifacts import Analysis, Diagnosis, Issue, Plan, UnreadPicture
from patchtrail_contracts.base import Artifact, Ref
from patchtrail_contracts.challenge import Challenge
from patchtrail_contracts.stages import Stage
from patchtrail_contracts.test_results import TestReport
from patchtrail_contracts.verdict import Review
from patchtrail_contracts.workspace import FileChange
from patchtrail_forge.pull_request.phrases import Phrases, phrases_for
from patchtrail_forge.pull_request.revisions import revision_of_reproduction
from patchtrail_runtime.job import Job
from patchtrail_services.pr_builder.commit_hooks import NO_HOOKS, HookResults
from patchtrail_testing.execute import command_of

A = TypeVar("A", bound=Artifact)


@dataclass(frozen=True)
class RunSummary:
    issue: Issue
    analysis: Analysis
    diagnosis: Diagnosis
    plan: Plan
    #: What the coder said of each node, in the plan's order.
    summaries: tuple[str, ...]
    changes: tuple[FileChange, ...]
    test_command: str
    report: TestReport
    review: Review
    #: The sentence on how the reproduction differs from its first form, if it does.
    revision: str
    words: Phrases
    #: What a person who sent the description back wants it to say.
    note: str = ""
    #: None if the challenger was off.
    challenge: Challenge | None = None
    hooks: HookResults = NO_HOOKS


async def read_summary(job: Job) -> RunSummary:
    async def load(ref: Ref[A]) -> A:
        # Before any escaping or shortening, which would leave a secret in a form that is no longer recognised.
        artifact = await job.ledger.load(ref)
        return msgspec.convert(redacted(msgspec.to_builtins(artifact)), type(artifact))

    def redacted(value: Any) -> Any:
        if isinstance(value, dict):
            return {key: redacted(item) for key, item in value.items()}
        if isinstance(value, tuple | list):
            return [redacted(item) for item in value]
        return job.redact(value) if isinstance(value, str) else value

    run = job.run
    plan, drafts = await load(run.result(e.Planned).plan), run.records(e.Drafted)
    words = await phrases_for(job.ledger, run)
    report = await load(run.result(e.TestsCompared).report)
    parent = run.started.parent
    redone = parent.stage if parent else None
    return RunSummary(
        issue=_with_refused_pictures(await load(run.started.issue), job),
        analysis=await load(run.result(e.Analyzed).analysis),
        diagnosis=await load(run.result(e.Diagnosed).diagnosis),
        plan=plan,
        summaries=tuple(
            [(await load(drafts[node.id].event.draft)).summary for node in plan.nodes if node.id in drafts]
        ),
        changes=run.workspace.changes,
        test_command=command_of(await load(run.result(e.Prepared).setup), report.ran),
        report=report,
        review=await load(run.result(e.Reviewed).review),
        revision=await revision_of_reproduction(job, words),
        words=words,
        challenge=await load(run.challenge) if run.challenge else None,
        note=(await load(parent.hint)).text if parent and parent.hint and redone is Stage.DESCRIBE else "",
    )


def _with_refused_pictures(issue: Issue, job: Job) -> Issue:
    """The pictures count as unread if any stage's model refused them."""
    models = [record.event.model for record in job.history if isinstance(record.event, e.PicturesRefused)]
    if not models:
        return issue
    refused = (UnreadPicture(picture.name, f"{' and '.join(models)} cannot see pictures") for picture in issue.pictures)
    return issue.replace(pictures=(), unread_pictures=(*refused, *issue.unread_pictures))
