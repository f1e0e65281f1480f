"""The gates. Each is worked out again from the record, whatever the stage that it judges said of itself."""

from patchtrail_contracts.events import Evaluated
from patchtrail_contracts.report import required_gates
from patchtrail_contracts.stages import Stage
from patchtrail_contracts.verdict import Gate, GateName
from patchtrail_forge.pull_request.phrases import phrases_for
from patchtrail_runtime.job import Handler, Job
from patchtrail_services.evaluator import gates
from patchtrail_services.evaluator.evidence import Evidence, Judge, Unmet
from patchtrail_services.evaluator.test_gate import test

#: Each gate's judge, and the stage to redo if it fails.
GATES: dict[GateName, tuple[Judge, Stage]] = {
    "ROOT": (gates.root, Stage.DIAGNOSE),
    "PATCH": (gates.patch, Stage.CODE),
    "TEST": (test, Stage.CODE),
    "DIFF": (gates.diff, Stage.PLAN),
    "DESC": (gates.description, Stage.DESCRIBE),
    "ACCEPT": (gates.accept, Stage.CODE),
}


async def evaluate(job: Job) -> Evaluated:
    words = await phrases_for(job.ledger, job.run)
    results = {name: await _judged(Evidence(job, words), GATES[name][0]) for name in required_gates(job.run)}
    if job.run.failed:
        return Evaluated(results, failure=job.run.failed[1].event.failure)
    unmet = [name for name, gate in results.items() if not gate.passed]
    if not unmet:
        return Evaluated(results, words.language)
    reason = " ".join(f"The {name} gate failed. {results[name].evidence}" for name in unmet)
    return Evaluated(results, failure=job.failure(reason, redo=GATES[unmet[0]][1]))


async def _judged(evidence: Evidence, judge: Judge) -> Gate:
    try:
        passed, sentence = True, await judge(evidence)
    except Unmet as unmet:
        passed, sentence = False, str(unmet)
    return Gate(passed, sentence, tuple(sorted(evidence.cited)))


HANDLERS: dict[Stage, Handler] = {Stage.EVALUATE: evaluate}
