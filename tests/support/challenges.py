"""The demo's flawed patch, and a challenger's replies about it."""

from patchtrail.demo import two_rounds
from tests.support.scripts import call, reply

_REPLIES = two_rounds()
FLAWED_EDIT = _REPLIES["code@1"][0]["calls"][0]
[FINDING] = _REPLIES["challenge@1"][0]["calls"][0]["findings"]
FINDING_TEST = "tests/test_pages.py::PageTests::test_a_current_token_needs_no_token_service"


def flawed(source):
    return source.replace(FLAWED_EDIT["search"], FLAWED_EDIT["text"])


def finds(*findings):
    return reply(call("submit_findings", tried="Page loads of every kind.", findings=findings))


def rules(*rulings):
    return [reply(call("submit_rulings", rulings=[{"ruling": it, "reason": f"It is {it}."} for it in rulings]))]
