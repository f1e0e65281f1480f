"""The challenge's part of the ACCEPT gate."""

from patchtrail_contracts import events as e
from patchtrail_contracts.stages import Stage
from patchtrail_forge.pull_request.findings import shortfall
from patchtrail_services.evaluator.evidence import Evidence, counted, require


async def challenge(evidence: Evidence) -> str:
    if evidence.run.settings.challenge == "off":
        return shortfall(None, evidence.words)
    challenged = evidence.one(Stage.CHALLENGE, e.Challenged)
    evidence.require_current(Stage.CHALLENGE)
    final = evidence.one(Stage.WEIGH, e.Weighed) if challenged.has_findings else challenged
    found = await evidence.load(final.challenge)
    require(all(finding.ruling for finding in found.findings), "A finding has had no second opinion.")
    require(all(finding.kind == "gap" for finding in found.serious), "The patch has a regression that matters.")
    gaps = sum(finding.kind == "gap" for finding in found.findings)
    numbers = {"mended": len(found.mended), "differences": len(found.findings) - gaps, "gaps": gaps}
    tally = counted(evidence.words.challenge_gate, **numbers) if found.tried else ""
    return f"{tally} {shortfall(found, evidence.words)}".strip()
