from hypothesis import given, seed
from hypothesis import strategies as st

from patchtrail_forge.job_logs import MOST_CHARACTERS, failure_in


def test_a_log_of_actions_ends_at_its_error_and_holds_no_token():
    lines = ["\x1b[31mE  assert 1 == 2\x1b[0m", f"token ghp_{'a1B2' * 9}", "##[error]Exit code 1.", "Post job cleanup."]
    log = "\ufeff" + "".join(f"2027-01-04T21:00:00.1234567Z {line}\r\n" for line in lines)
    assert failure_in(log) == "E  assert 1 == 2\ntoken [redacted]\n##[error]Exit code 1."


def test_a_trace_of_gitlab_loses_its_markers_and_progress_bars():
    lines = ["\x1b[0Ksection_start:1:build[collapsed=true]\r\x1b[0KBuild", "10%\r100%", "section_end:2:build\r\x1b[0K"]
    assert failure_in("".join(f"2027-01-04T21:00:00.123456Z 01O {line}\n" for line in lines)) == "Build\n100%"


@seed(20)
@given(st.lists(st.tuples(st.sampled_from(["x", "é ", "\r", "\n", "line\n"]), st.integers(0, 9000)), max_size=5))
def test_the_end_of_a_long_log_is_kept(pieces):
    kept = failure_in("".join(piece * times for piece, times in pieces) + "\nThe cause.\n")
    assert len(kept) <= MOST_CHARACTERS and kept.endswith("The cause.")
