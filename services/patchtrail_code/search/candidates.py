"""Files and symbols under consideration, each with named signals and the evidence behind them."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property

from patchtrail_contracts.search_results import Symbol

_FIRST_SCORE_WEIGHTS = {
    **dict.fromkeys(("words", "code_words", "cover"), 1.0),
    **dict.fromkeys(("name_words", "title_name_words", "owner_words", "both_named"), 0.4),
    **dict.fromkeys(("inner_frame", "branches", "quoted"), 0.4),
}


@dataclass(kw_only=True, eq=False)
class Scored:
    signals: dict[str, float] = field(default_factory=dict)

    def score(self, weights: Mapping[str, float]) -> float:
        return sum(weights.get(name, 0) * value for name, value in self.signals.items())


@dataclass(eq=False)
class Passage(Scored):
    """A function, or what a class holds besides its methods."""

    symbol: Symbol

    @cached_property
    def first_score(self) -> float:
        """How good the passage looks before the files are ranked."""
        return sum(weight * self.signals.get(name, 0) for name, weight in _FIRST_SCORE_WEIGHTS.items())


@dataclass(eq=False)
class Candidate(Scored):
    path: str
    #: A sentence for some of the signals.
    evidence: dict[str, str] = field(default_factory=dict)
    passages: list[Passage] = field(default_factory=list)

    def note(self, signal: str, value: float, evidence: str) -> None:
        """Keeps the highest value of a signal, with its evidence."""
        if value > self.signals.get(signal, 0):
            self.signals[signal] = value
            self.evidence[signal] = evidence
