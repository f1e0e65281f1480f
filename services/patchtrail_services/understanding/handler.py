"""Understanding follows the calls between what the analysis names and what search found."""

import asyncio
import re
from collections.abc import Sequence

from patchtrail_code import CodeIndex, is_test_path
from patchtrail_code.languages.facts import owner_of
from patchtrail_code.snapshot_index import code_index
from patchtrail_contracts.events import Analyzed, Searched, Understood
from patchtrail_contracts.search_results import Findings, Symbol, Understanding
from patchtrail_contracts.stages import Stage
from patchtrail_runtime.job import Handler, Job

MOST_NAMED = 12
MOST_NAMESAKES = 3
_NAME = re.compile(r"((?P<path>[^:]+\.\w+)::)?(?P<name>[\w$]+((\.|::)[\w$]+)*)(\(\))?")


async def understand(job: Job) -> Understood:
    issue = await job.ledger.load(job.run.started.issue)
    findings = await job.ledger.load(job.run.result(Searched).findings)
    analysis = await job.ledger.load(job.run.result(Analyzed).analysis)
    index = await code_index(job)

    def report() -> Understanding:
        named = _named(index, analysis.scope, findings)
        symbols = tuple(dict.fromkeys([*named[:2], *findings.symbols]))
        return index.understand(issue.text, findings.replace(symbols=symbols)).replace(named=named)

    return Understood(job.ledger.keep(await asyncio.to_thread(report)))


def _named(index: CodeIndex, scope: Sequence[str], findings: Findings) -> tuple[Symbol, ...]:
    """For each name its only definition, or the one that the first method's class has, or the best-ranked few."""
    rank = {file.path: place for place, file in enumerate(findings.files)}
    named: list[Symbol] = []
    for term in filter(None, map(_NAME.fullmatch, scope[:MOST_NAMED])):
        found = [symbol for symbol in index.find(term["name"]) if not is_test_path(symbol.path)]
        found = [symbol for symbol in found if symbol.path.endswith(term["path"] or "")]
        if len(found) > 1:
            by_class = {(symbol.path, owner_of(symbol.name)): symbol for symbol in found}
            ancestry = index.graph.ancestry(named[0]) if named else []
            ranked = sorted((symbol for symbol in found if symbol.path in rank), key=lambda symbol: rank[symbol.path])
            inherited = [by_class[each] for each in ancestry if each in by_class]
            found = inherited[:1] or ranked or (found if len(found) <= MOST_NAMESAKES else [])
        named += found[:MOST_NAMESAKES]
    return tuple(dict.fromkeys(named))


HANDLERS: dict[Stage, Handler] = {Stage.UNDERSTAND: understand}
