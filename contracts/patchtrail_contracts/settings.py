"""What a run was asked to do, and within which limits. Recorded once, when it starts."""

from typing import Annotated, Literal

import msgspec

from patchtrail_contracts.base import Value

Positive = Annotated[float, msgspec.Meta(gt=0)]
Count = Annotated[int, msgspec.Meta(gt=0)]
Dollars = Annotated[float, msgspec.Meta(ge=0)]


class Price(Value):
    """US dollars per million tokens."""

    input: Dollars
    output: Dollars
    cached_input: Dollars | None = None


class Settings(Value):
    """The keys of `patchtrail.toml`; `docs/settings.md` explains each."""

    test: str | None = None
    setup: str | None = None
    format: str | None = None
    lint: str | None = None
    budget_usd: Positive | None = None
    max_tokens: Count = 1_000_000
    max_iterations: Count = 4
    max_minutes: Positive = 120
    test_timeout_s: Positive = 600
    max_changed_lines: Count = 800
    rollback_on_failure: bool = True
    protected: tuple[str, ...] = ()


class ModelChoice(Value):
    """Which model answers. The key is never recorded, only that there was one."""

    base_url: str
    name: str
    by_service: dict[str, str] = {}
    prices: dict[str, Price] = {}
    needs_key: bool = False

    def name_for(self, service: str) -> str:
        return self.by_service.get(service, self.name)


class Identity(Value):
    name: str
    email: str


class Snapshot(Value):
    """Where a run starts. `tree` is the commit's own, or the working tree's for an in-place run."""

    commit: str
    tree: str
    branch: str | None = None
    #: Uncommitted files that the run does not see.
    left_out: tuple[str, ...] = ()


class Delivery(Value):
    """Where a run's result goes."""

    mode: Literal["branch", "in_place", "pull_request", "none"]
    #: The checkout is not on the services' host, so the CLI that follows the run does the writing.
    by_client: bool = False
