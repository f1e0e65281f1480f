"""Splits a suite into shards. Every file is in one, and the change's impact only sets their order."""

import math
import os
from collections.abc import Mapping, Sequence

#: A suite that takes less runs unsharded, exactly as its project runs it.
SHORT_SUITE_S = 12.0
#: A shard is at least this long, and at least this many times as long as its runner takes to start.
SHARD_S, STARTUPS_A_SHARD = 3.0, 8
MOST_SHARDS = 64
#: The first shard holds the likeliest files, up to this part of the suite.
FIRST_SHARE = 0.04

_BYTES_A_SECOND = 10_000
#: Guessed durations say little, so such a suite gets few shards, unless they would each be longer than this.
_GUESSED_SHARD_S = 60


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


def split(seconds: Mapping[str, float], ranked: Sequence[str], startup_s: float | None) -> list[list[str]]:
    """A small shard of the likeliest files, then equal ones. With no `startup_s`, the durations are guesses."""
    first = first_shard(seconds, ranked)
    rest = sorted(seconds.keys() - set(first), key=lambda file: (-seconds[file], file))
    shards: list[list[str]] = [[] for _ in range(_count([seconds[file] for file in rest], startup_s))]
    loads = [0.0] * len(shards)
    for file in rest:
        lightest = loads.index(min(loads))
        shards[lightest].append(file)
        loads[lightest] += seconds[file]
    # A file that is longer than a shard should be must start early, or the run ends with one tester at work.
    mean = sum(loads) / max(1, len(loads))
    rank = {file: place for place, file in enumerate(ranked)}

    def urgency(shard: list[str]) -> tuple[int, int]:
        length = round(2 * sum(seconds[file] for file in shard) / (mean or 1))
        return -length, min(rank.get(file, len(rank)) for file in shard)

    return [sorted(shard) for shard in (first, *sorted(filter(None, shards), key=urgency)) if shard]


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
