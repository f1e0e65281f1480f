"""Only a plain yes lets a high-risk plan go ahead."""

import pytest

from patchtrail_gateway.run_actions import is_approval


@pytest.mark.parametrize(
    "message", ["", "Yes", "approved, go ahead", "OK, I approve this change.", "Go on with the plan", "do it", "同意"]
)
def test_a_plain_yes_approves(message):
    assert is_approval(message)


@pytest.mark.parametrize(
    "message",
    ["no", "don't", "ok?", "yes, but keep the table", "OK, change the plan", "Please do change it", "ok 👎"],
)
def test_anything_else_goes_to_the_planner(message):
    assert not is_approval(message)
