"""Model replies for the demo project, as variations on the demo's own."""

import json
import threading

from patchtrail.demo import recorded_replies

BUG = "            self.refresh_session(session)"
FIX = "            await self.refresh_session(session)"
SMALL_FIX_TITLE = "Wait for the new token"


def call(tool, **arguments):
    return {"tool": tool, **arguments}


def reply(*calls):
    return {"calls": list(calls)}


def script(**stages):
    """The demo's script with some stages replaced. `code_1` stands for `code@1`, the first attempt."""
    return recorded_replies() | {name.replace("_", "@"): replies for name, replies in stages.items()}


def replaced(replies, old, new):
    return json.loads(json.dumps(replies).replace(old, new))


def patch(replacement=FIX, path="portal/auth.py", search=BUG):
    return [reply(call("edit", path=path, search=search, text=replacement), call("submit", summary="All tests pass."))]


def wrong_patch():
    return patch("            pass")


def cause(name, lesson="The refresh has to finish before the guard looks."):
    return [reply(call("submit", verdict=name, reason=lesson))]


def node(*files, risk="low", after=()):
    return {"change": "Change it.", "files": files, "done_when": "It works.", "risk": risk, "after": after}


def plan(*nodes):
    return [reply(call("submit", title="Await the refresh", nodes=nodes))]


def with_replan():
    return script(code_1=wrong_patch(), classify=cause("implementation"))


class Pause:
    """A reply that is held back until the test lets it go."""

    def __init__(self, then):
        self.then = then
        self.reached = threading.Event()
        self.released = threading.Event()

    def __call__(self, _request):
        self.reached.set()
        self.released.wait(120)
        return self.then

    def wait(self):
        assert self.reached.wait(120), "the run never got to the paused reply"


def small_fix(analysed="low", diagnosed=None, **stages):
    """The demo's script, with a diagnosis that also sketches the plan."""
    [analysis], (edit, diagnosis) = script()["analyze"][0]["calls"], script()["diagnose"][0]["calls"]
    sketch = {"title": SMALL_FIX_TITLE, "files": ["portal/auth.py"], "risk": "low"} | (diagnosed or {})
    return script(analyze=[reply(analysis | {"risk": analysed})], diagnose=[reply(edit, diagnosis | sketch)], **stages)


ANSWER = {
    "answer": "A token lasts 15 minutes, @all.\n\n```python\nfrom portal.tokens import LIFETIME\n```",
    "command": "python3 -c 'from portal.tokens import LIFETIME; print(LIFETIME, \"seconds\")'",
    "shows": "900 seconds",
    "evidence": ["portal/tokens.py:6-6"],
}


def answering(*answers, kind="question", **stages):
    """A script whose diagnoser submits each of `answers`, as variations on ANSWER, and then asks the reporter."""
    [analysis] = script()["analyze"][0]["calls"]
    replies = [reply(call("submit_answer", **ANSWER | answer)) for answer in answers or [{}]]
    asks = reply(call("give_up", reason="It works here. Which page did you refresh?", ask_person=True))
    return script(**{"analyze": [reply(analysis | {"kind": kind})], "diagnose": [*replies, asks]} | stages)
