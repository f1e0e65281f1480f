"""The cap on what all runs together spend in a day. It is in the ledger, so that a change reaches runs under way."""

from patchtrail_contracts.events import DailyBudgetSet
from patchtrail_ledger.client import Entry, History, Ledger

_STREAM = "daily-budget"


async def set_budget(ledger: Ledger, usd: float | None, *, producer: str) -> None:
    history = await ledger.history(_STREAM)
    if _budget_in(history) != usd:
        await ledger.append(_STREAM, [Entry(DailyBudgetSet(usd), str(len(history)))], producer=producer)


async def spent_budget(ledger: Ledger) -> float | None:
    """The budget, if there is one and today's runs have used it up."""
    budget = _budget_in(await ledger.history(_STREAM))
    return budget if budget is not None and await ledger.query("spent_today", None, float) >= budget else None


def _budget_in(history: History) -> float | None:
    return history[-1].event.usd if history and isinstance(history[-1].event, DailyBudgetSet) else None
