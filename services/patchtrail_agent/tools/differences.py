"""What the compare tool shows: only where a command's output on the patch differs from that on the base."""

import difflib
import re
from collections.abc import Iterator

from patchtrail_agent.context.workspace_reader import clipped, shortened
from patchtrail_contracts.sandbox import Outcome

MOST_PLACES = 40
MOST_LINES_OF_A_PLACE = 12
#: Aligning outputs takes time that grows with the square of their length, so longer ones are compared line by line.
LONGEST_ALIGNED = 2000
SAMPLE = 700
_ADDRESS = re.compile(r"(?<= at )0x[0-9a-fA-F]{6,}")


def differences(base: Outcome, patched: Outcome) -> str:
    before, after = _lines(base), _lines(patched)
    status = f"[base: {_ending(base)}; patch: {_ending(patched)}]"
    if before == after:
        # A script that crashes on both sides must not pass for one that found nothing.
        return f"{status}\nAll {len(after)} lines are the same on both sides:\n{shortened(patched.output, SAMPLE)}"
    places = list(_places(before, after))
    rows = [status, f"{len(before)} lines on the base (-) and {len(after)} on the patch (+); {len(places)} differ."]
    # A sample from the whole output shows more kinds of difference than its start does.
    shown = places[:: -(-len(places) // MOST_PLACES)]
    if len(shown) < len(places):
        rows.append(f"Here are {len(shown)} of them, evenly spread.")
    for old, new in shown:
        for mark, lines in (("-", old), ("+", new)):
            rows += [f"{mark} {clipped(line)}" for line in lines[:MOST_LINES_OF_A_PLACE]]
            if rest := lines[MOST_LINES_OF_A_PLACE:]:
                rows.append(f"{mark} [… {len(rest)} more, which end with:] {clipped(rest[-1])}")
    return "\n".join(rows)


def _places(before: list[str], after: list[str]) -> Iterator[tuple[list[str], list[str]]]:
    """Outputs of one length usually hold a case on each line, and are paired as they stand."""
    edits = [("replace", 0, len(before), 0, len(after))]
    if len(before) != len(after) and max(len(before), len(after)) <= LONGEST_ALIGNED:
        edits = list(difflib.SequenceMatcher(None, before, after).get_opcodes())
    for _, old_start, old_end, new_start, new_end in edits:
        old, new = before[old_start:old_end], after[new_start:new_end]
        yield from (([one], [other]) for one, other in zip(old, new, strict=False) if one != other)
        if len(old) != len(new):
            yield old[len(new) :], new[len(old) :]


def _lines(outcome: Outcome) -> list[str]:
    return _ADDRESS.sub("0x…", outcome.output).splitlines()


def _ending(outcome: Outcome) -> str:
    return f"stopped at the {outcome.limit} limit" if outcome.limit else f"exit {outcome.exit_status}"
