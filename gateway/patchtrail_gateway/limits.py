"""The operator's ceilings on a run's settings, which no request, repository or bundle can raise."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Self

from patchtrail_contracts.settings import Settings
from patchtrail_gateway.settings import overrides_in

CAPPED = ("budget_usd", "max_tokens", "max_iterations", "max_minutes", "test_timeout_s", "max_changed_lines")


@dataclass(frozen=True)
class Limits:
    ceilings: Mapping[str, float] = field(default_factory=dict)
    protected: tuple[str, ...] = ()

    @classmethod
    def read(cls, variables: Mapping[str, str]) -> Self:
        given = overrides_in(variables)
        return cls({name: given[name] for name in CAPPED if name in given}, given.get("protected", ()))

    def applied_to(self, asked: Settings) -> Settings:
        lowered = {name: min(getattr(asked, name) or most, most) for name, most in self.ceilings.items()}
        # The last glob that matches decides, so the operator's come last.
        own = tuple(glob for glob in asked.protected if glob not in self.protected)
        return asked.replace(**lowered, protected=own + self.protected)
