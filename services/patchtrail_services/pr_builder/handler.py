"""The commit and its description, assembled from the record with no model."""

from dataclasses import replace

from patchtrail_contracts.events import Described, StageFailed
from patchtrail_contracts.stages import Stage
from patchtrail_contracts.verdict import CommitSpec, PullRequest
from patchtrail_runtime.job import Handler, Job
from patchtrail_services.pr_builder.commit_message import commit_message, failure_of
from patchtrail_services.pr_builder.description import sections_of
from patchtrail_services.pr_builder.run_summary import read_summary
from patchtrail_services.pr_builder.template import lay_out, read_template


async def describe(job: Job) -> Described | StageFailed:
    run, summary = job.run, await read_summary(job)
    hooks = await commit_message(job, summary)
    if hooks.refusal:
        return StageFailed(failure=failure_of(job, hooks.refusal, hooks.message))
    message, title = hooks.message, hooks.message.partition("\n")[0]
    body = job.redact(lay_out(sections_of(replace(summary, hooks=hooks)), await read_template(job)))
    spec = CommitSpec(run.started.snapshot.commit, run.started.author, int(job.record.at.timestamp()), message)
    return Described(
        pull_request=job.ledger.keep(PullRequest(title, body)),
        spec=job.ledger.keep(spec),
        commit=await job.trees.commit(run.workspace, spec),
        diff=job.ledger.keep_bytes(await job.trees.diff(run.workspace.base, run.workspace)),
    )


HANDLERS: dict[Stage, Handler] = {Stage.DESCRIBE: describe}
