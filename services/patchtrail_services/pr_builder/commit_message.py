"""The commit's message, made to meet the team's rules."""

from patchtrail_contracts.failure import Failure, FailureClass
from patchtrail_contracts.settings import CommitStyle
from patchtrail_contracts.verdict import CommitConventions
from patchtrail_forge.pull_request.markdown import one_line, subject, without_closing_keywords
from patchtrail_runtime.job import Job
from patchtrail_services.pr_builder.commit_hooks import HookResults, Refusal, hooks_of, run_hooks
from patchtrail_services.pr_builder.commit_style import Change, styled_subject
from patchtrail_services.pr_builder.run_summary import RunSummary

RULE = "commit-hooks"


async def commit_message(job: Job, summary: RunSummary) -> HookResults:
    run, started = job.run, job.run.started
    conventions = await job.ledger.load(started.conventions) if started.conventions else CommitConventions()
    title = subject(summary.plan.title) or subject(summary.issue.title)
    change, files = (
        Change(title, summary.analysis.kind, run.workspace.paths),
        await job.trees.entries(run.workspace.tree),
    )

    def message(style: CommitStyle) -> str:
        trailers = [f"Patchtrail-Run: {run.id}"]
        if run.settings.sign_off:
            trailers.append(f"Signed-off-by: {started.author.name} <{started.author.email}>")
        first_line = without_closing_keywords(styled_subject(change, style, conventions.subjects, files))
        return "\n".join([first_line, "", *trailers, ""])

    first, conventional = message(run.settings.commit_style), message("conventional")
    if started.delivery.mode not in ("branch", "pull_request") or run.settings.allows(RULE):
        return HookResults(first)
    hooks = await hooks_of(job, conventions.hooks)
    results = await run_hooks(job, "hooks", hooks, first)
    # A rule may be newer than most of the history, and this is by far the commonest one.
    is_open = run.settings.commit_style == "history" and conventional != first
    if is_open and results.refusal and results.refusal.hook == "commit-msg":
        second = await run_hooks(job, "hooks-conventional", hooks, conventional)
        return results if second.refusal else second
    return results


def failure_of(job: Job, refusal: Refusal, message: str) -> Failure:
    said = one_line(refusal.output, 200).rstrip(".") or "no output"
    if refusal.hook == "pre-commit":
        # The classifier says whether the patch or the reproduction is at fault.
        failure = job.failure(f"The project's pre-commit hook refuses the change ({said}).", detail=refusal.output)
    else:
        reason = (
            f"The project's {refusal.hook} hook refuses the message `{one_line(message.partition(chr(10))[0], 120)}` "
            f"({said}). Say how it should read, or correct `sign_off`, `commit_style` or `branch_name`."
        )
        failure = job.failure(reason, FailureClass.PERMISSION, detail=refusal.output)
    return failure.replace(reason=f"{failure.reason} If a person approves, the hooks are left out.", rule=RULE)
