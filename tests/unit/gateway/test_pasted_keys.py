from types import SimpleNamespace

import pytest

from patchtrail_gateway.pasted_keys import without_keys

CONTEXT = SimpleNamespace(held_secrets=lambda: {"correct-horse-battery"})


@pytest.mark.parametrize(
    ("answer", "stored"),
    [
        ("correct-horse-battery", "[redacted]"),
        ("use 9f8e7d6c5b4a39281706f5e4d3c2b1a0 please", "use [redacted] please"),
        ("zq_Xk3mPq9RtV2wYb7nLc4d", "[redacted]"),
        ("The key is 123e4567-e89b-12d3-a456-426614174000", "The key is [redacted]"),
        ("export MY_API_KEY='model-key-0123456789'", "export MY_API_KEY='[redacted]'"),
    ],
)
def test_a_pasted_key_is_taken_out(answer, stored):
    assert without_keys(CONTEXT, answer) == stored


@pytest.mark.parametrize(
    "answer",
    [
        "It broke in 9f8e7d6c5b4a39281706f5e4d3c2b1a09f8e7d6c.",
        "See tests/test_base64_utf8_round_trip.py::TestOAuth2RefreshTokens, on Python 3.11.7",
        "The key is user_identifier, and the token expires after 3600 seconds.",
    ],
)
def test_an_ordinary_answer_stays(answer):
    assert without_keys(CONTEXT, answer) == answer
