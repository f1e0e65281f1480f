"""The operator's ceilings on a run's settings, which no request, repository or bundle can raise."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Annotated, Self

from patchtrail_contracts.base import Value
from patchtrail_contracts.settings import Positive, Settings
from patchtrail_contracts.variables import Variable, read_variables
from patchtrail_gateway.settings import overrides_in

CAPPED = ("budget_usd", "max_tokens", "max_iterations", "max_minutes", "test_timeout_s", "max_changed_lines")


class _Daily(Value):
    budget_usd: Annotated[Positive | None, Variable("an amount in US dollars", "PATCHTRAIL_DAILY_BUDGET_USD")] = None


@dataclass(frozen=True)
class Limits:
    ceilings: Mapping[str, float] = field(default_factory=dict)
    protected: tuple[str, ...] = ()
    #: For all runs together.
    daily_budget_usd: float | None = None

    @classmethod
    def read(cls, variables: Mapping[str, str]) -> Self:
        given = overrides_in(variables)
        ceilings = {name: given[name] for name in CAPPED if name in given}
        return cls(ceilings, given.get("protected", ()), read_variables(_Daily, variables).budget_usd)

    def applied_to(self, asked: Settings) -> Settings:
        lowered = {name: min(getattr(asked, name) or most, most) for name, most in self.ceilings.items()}
        # The last glob that matches decides, so the operator's come last.
        own = tuple(glob for glob in asked.protected if glob not in self.protected)
        return asked.replace(**lowered, protected=own + self.protected)
