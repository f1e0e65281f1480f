"""The compare tool shows only what differs."""

from patchtrail_agent.tools.differences import MOST_PLACES, differences
from patchtrail_contracts.sandbox import Outcome


def shown(before, after):
    text = differences(Outcome(0, "\n".join(before), 0), Outcome(0, "\n".join(after), 0))
    return [line for line in text.splitlines() if line.startswith(("- ", "+ "))]


def test_equal_lines_and_memory_addresses_are_left_out():
    before, after = ["a", "<X at 0x7f0011223344>", "b 1", "c"], ["a", "<X at 0x7f0099887766>", "b 2", "c"]
    assert shown(before, after) == ["- b 1", "+ b 2"]
    assert shown(before, ["new", *before]) == ["+ new"]


def test_many_differences_are_sampled_from_the_whole_output():
    lines = shown([f"{n} old" for n in range(50_000)], [f"{n} new" for n in range(50_001)])
    assert len(lines) <= 2 * MOST_PLACES and int(lines[-1].split()[1]) > 45_000


def test_a_crash_on_both_sides_is_shown():
    crash = Outcome(1, "NameError: parse", 0)
    assert "NameError: parse" in differences(crash, crash) and "exit 1" in differences(crash, crash)
