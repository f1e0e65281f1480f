"""Splits a suite into shards. Every file is in one, and the change's impact only sets their order."""

import math
import os
from collections.abc import Callable, Collection, Mapping, Sequence

#: A suite that takes less runs unsharded, exactly as its project runs it.
SHORT_SUITE_S = 12.0
#: So does one of up to this length in a `fix`, where the model takes far longer than shards would save.
SHORT_IN_A_FIX_S = 60.0
#: A shard is at least this long, and at least this many times as long as its runner takes to start.
SHARD_S, STARTUPS_A_SHARD = 3.0, 16
MOST_SHARDS = 64
#: The first shard holds the likeliest files, up to this part of the suite.
FIRST_SHARE = 0.04

#: On two cores, a shard with more than this part of the suite would make the verdict wait for it.
LONGEST_SHARE = 0.5
#: Each slice of a file imports and collects all of it, and each cut parts tests that the project runs together.
_FOUR_SLICES_S = 60

_BYTES_A_SECOND = 10_000
#: Guessed durations say little, so such a suite gets few shards, unless they would each be longer than this.
_GUESSED_SHARD_S = 60


def is_worth_sharding(suite_s: float, *, is_check: bool) -> bool:
    """Only the unsharded suite is sure to show that a patch lets one test spoil another."""
    return suite_s >= (SHORT_SUITE_S if is_check else SHORT_IN_A_FIX_S)


def guessed_seconds(size: int) -> float:
    """For a file that has never been timed."""
    return max(1.0, size / _BYTES_A_SECOND)


def likeliest(ranked: Sequence[str], seconds: Mapping[str, float], within_s: float) -> list[str]:
    """Those of the ranked files that fit in `within_s`, best first."""
    chosen, spent = [], 0.0
    for file in ranked:
        if spent + seconds[file] <= within_s:
            chosen.append(file)
            spent += seconds[file]
    return chosen


def first_shard(seconds: Mapping[str, float], ranked: Sequence[str]) -> list[str]:
    """The likeliest file, and the next ones while they are a small part of the suite."""
    ranked = [file for file in ranked if seconds[file]]
    first = likeliest(ranked, seconds, FIRST_SHARE * sum(seconds.values()))
    return first if ranked[:1] == first[:1] else ranked[:1]


def slices_of(file_s: float, suite_s: float) -> int:
    """Into how many slices a file is cut. Whole, one of a third of the suite would end long after the rest."""
    if file_s <= max(suite_s / 3, 2 * SHARD_S):
        return 1
    return 4 if file_s >= _FOUR_SLICES_S else 2


def split(
    seconds: Mapping[str, float],
    ranked: Sequence[str],
    startup_s: float | None,
    together: Collection[str] = (),
    suite_of: Callable[[str], object] = lambda _: None,
) -> list[list[str]]:
    """A small shard of the likeliest files, one of the files that stay `together`, and then equal ones.

    The second repeats any of the first that belong to it. With no `startup_s`, the durations are guesses.
    """
    first = first_shard(seconds, ranked)
    second = [] if set(together) <= set(first) else list(together)
    rest = sorted(seconds.keys() - {*first, *second}, key=lambda file: (-seconds[file], file))
    count, total = _count([seconds[file] for file in rest], startup_s), sum(seconds[file] for file in rest)
    suites: dict[object, list[str]] = {}
    for file in rest:
        suites.setdefault(suite_of(file), []).append(file)
    # A shard starts the runner of each package that it has a file of, so a package is cut no more than it must be.
    pieces = []
    for files in suites.values():
        share = sum(seconds[file] for file in files) / total if total else 0
        pieces += _dealt([[file] for file in files], max(1, math.ceil(count * share)), seconds)
    shards = _dealt(pieces, count, seconds)
    # A file that is longer than a shard should be must start early, or the run ends with one tester at work.
    mean = total / max(1, count)
    rank = {file: place for place, file in enumerate(ranked)}

    def urgency(shard: list[str]) -> tuple[int, int]:
        length = round(2 * sum(seconds[file] for file in shard) / (mean or 1))
        return -length, min(rank.get(file, len(rank)) for file in shard)

    return [sorted(shard) for shard in (first, second, *sorted(filter(None, shards), key=urgency)) if shard]


def _dealt(pieces: Sequence[list[str]], count: int, seconds: Mapping[str, float]) -> list[list[str]]:
    """Each piece, from the longest, goes to the heap that is then the shortest."""
    heaps: list[list[str]] = [[] for _ in range(count)]
    loads = [0.0] * count
    for took, piece in sorted(((sum(seconds[file] for file in it), it) for it in pieces), key=lambda it: -it[0]):
        lightest = loads.index(min(loads))
        heaps[lightest] += piece
        loads[lightest] += took
    return heaps


def _count(durations: Sequence[float], startup_s: float | None) -> int:
    """A power of two where there are files enough, which the usual numbers of cores and testers divide."""
    total = sum(durations)
    if startup_s is None:
        cores = max(4, os.cpu_count() or 1)
        wanted = max(cores, min(total / SHARD_S, 8), total / _GUESSED_SHARD_S)
    else:
        wanted = max(2, total / max(SHARD_S, STARTUPS_A_SHARD * startup_s))
    files = max(1, sum(each > 0 for each in durations))
    return min(len(durations), files, MOST_SHARDS, 1 << round(math.log2(wanted)))
