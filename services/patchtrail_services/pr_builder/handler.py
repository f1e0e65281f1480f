"""The commit and its description, assembled from the record with no model."""

from patchtrail_contracts.events import Described
from patchtrail_contracts.stages import Stage
from patchtrail_contracts.verdict import CommitSpec, PullRequest
from patchtrail_forge.pull_request.markdown import subject
from patchtrail_runtime.job import Handler, Job
from patchtrail_services.pr_builder.description import sections_of
from patchtrail_services.pr_builder.run_summary import read_summary
from patchtrail_services.pr_builder.template import lay_out, read_template


async def describe(job: Job) -> Described:
    run, summary = job.run, await read_summary(job)
    title = subject(summary.plan.title) or subject(summary.issue.title)
    body = job.redact(lay_out(sections_of(summary), await read_template(job)))
    message = f"{title}\n\nPatchtrail-Run: {run.id}\n"
    spec = CommitSpec(run.started.snapshot.commit, run.started.author, int(job.record.at.timestamp()), message)
    return Described(
        pull_request=job.ledger.keep(PullRequest(title, body)),
        spec=job.ledger.keep(spec),
        commit=await job.trees.commit(run.workspace, spec),
        diff=job.ledger.keep_bytes(await job.trees.diff(run.workspace.base, run.workspace)),
    )


HANDLERS: dict[Stage, Handler] = {Stage.DESCRIBE: describe}
