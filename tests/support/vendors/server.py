"""What every vendor's stand-in does: check a request, apply the cache's rules, and stream a scripted reply.

Beyond what `ScriptedModel` takes, a reply may have `"cut": True`, or `"overloaded": True` for an error in mid-stream.
"""

import itertools
import json
from typing import NamedTuple

from patchtrail.demo.scripted import ScriptedModel
from tests.support.vendors.caches import marks, prefix_hashes

THOUGHT = "Let me think."
#: Billed with every reply, and never shown.
HIDDEN_TOKENS = 100


class Refusal(Exception):
    pass


def require(condition, problem):
    if not condition:
        raise Refusal(problem)


class Bill(NamedTuple):
    fresh: int
    read: int
    written: int
    #: With the hidden ones.
    output: int
    #: Tokens in blocks that an earlier request held too, wherever they stood.
    repeated: int

    @property
    def input(self):
        return self.fresh + self.read + self.written


class Answer(NamedTuple):
    model: str
    signature: str
    text: str
    #: The id, name and JSON arguments of each.
    calls: list
    bill: Bill
    cut: bool
    overloaded: bool


class Vendor(ScriptedModel):
    """A subclass gives `check`, `blocks`, `stream` and `new_cache`, and says how Patchtrail is pointed at it."""

    model = path = key_variable = url_variable = ""
    url_path = ""
    key_header, key_prefix = "Authorization", "Bearer "
    content_type = "text/event-stream"
    #: Claude allows four breakpoints, and refuses reasoning once anything before it has changed.
    is_claude = False

    def __init__(self, script, key="the-key-of-this-vendor"):
        super().__init__(script)
        self.key, self.cache = key, self.new_cache()
        self.bills, self.refusals, self.prompts = [], [], []
        self._signatures, self._seen, self._numbers = {}, set(), itertools.count(1)

    @property
    def variables(self):
        url = f"http://127.0.0.1:{self.server_port}{self.url_path}"
        return {"PATCHTRAIL_MODEL": self.model, self.key_variable: self.key, self.url_variable: url}

    @property
    def hit_rate(self):
        return sum(bill.read for bill in self.bills) / max(sum(bill.repeated for bill in self.bills), 1)

    def has_key(self, request):
        return request.headers[self.key_header] == self.key_prefix + self.key

    def answer(self, request):
        if not self.has_key(request):
            return self.error(401, "The key is not valid.")
        try:
            require(request.path.partition("?")[0] == self.url_path + self.path, f"there is no {request.path}")
            self.check(request.body)
            blocks = list(self.blocks(request.body))
            self._check_history(blocks)
        except Refusal as refusal:
            self.refusals.append(str(refusal))
            return self.error(400, str(refusal))
        self.prompts.append(blocks)
        reply = self.reply_to(request._replace(body=as_chat(blocks)))
        if "status" in reply:
            return reply
        events = self.stream(self._answer(reply, blocks, request.body.get("prompt_cache_key", "")))
        return {"status": 200, "body": events, "headers": {"Content-Type": self.content_type}}

    def error(self, status, message):
        return {"status": status, "body": json.dumps({"error": {"code": status, "message": message}})}

    def _answer(self, reply, blocks, cache_key):
        calls = [
            (f"call_{next(self._numbers)}", call["tool"], json.dumps({k: v for k, v in call.items() if k != "tool"}))
            for call in reply.get("calls", [])
        ]
        signature, text = prefix_hashes(blocks)[-1], reply.get("content") or ""
        self._signatures |= {call[0]: signature for call in calls}
        read, written = self.cache.use(blocks, cache_key)
        fresh = sum(block.tokens for block in blocks) - read - written
        repeated = sum(block.tokens for block in blocks if block[:5] in self._seen)
        self._seen |= {block[:5] for block in blocks}
        bill = Bill(fresh, read, written, HIDDEN_TOKENS + len(f"{text}{calls}") // 4, repeated)
        if not reply.get("overloaded"):
            self.bills.append(bill)
        name = self.model.partition(":")[2] or self.model
        return Answer(name, signature, text, calls, bill, reply.get("cut", False), reply.get("overloaded", False))

    def _check_history(self, blocks):
        called, answered = ([block.id for block in blocks if block.kind == kind] for kind in ("call", "result"))
        require(called == answered, "each call needs one result")
        require(all(block.text.strip() for block in blocks if block.kind == "text"), "a text block is empty")
        require(not self.is_claude or len(marks(blocks)) <= 4, "there are more than four cache breakpoints")
        hashes = prefix_hashes(blocks)
        before = {block.id: hashes[place - 1] for place, block in enumerate(blocks) if block.kind == "reasoning"}
        for signature in filter(None, map(self._signatures.get, called)):
            require(signature in before, "a call came back without its reasoning")
            require(not self.is_claude or before[signature] == signature, "a message before reasoning has changed")


def as_chat(blocks):
    """The prompt as a request for a chat completion, which is what scripts and relays read."""
    messages = []
    for block in blocks:
        if block.kind == "result":
            messages.append({"role": "tool", "tool_call_id": block.id, "content": block.text})
        elif block.kind in ("text", "call", "image"):
            if not messages or messages[-1]["role"] != block.role:
                messages.append({"role": block.role, "content": ""})
            if block.kind == "call":
                call = {"id": block.id, "type": "function", "function": {"name": block.name, "arguments": block.text}}
                messages[-1].setdefault("tool_calls", []).append(call)
            else:
                messages[-1]["content"] += block.text if block.kind == "text" else "(a picture)\n\n"
    tools = [{"type": "function", "function": json.loads(block.text)} for block in blocks if block.kind == "tool"]
    return {"messages": messages, "tools": tools}


def tool_text(name, description, parameters):
    return json.dumps({"name": name, "description": description or "", "parameters": parameters})


def halves(text):
    return [text[: len(text) // 2], text[len(text) // 2 :]]


def server_sent(event):
    return (f"event: {event['type']}\n" if "type" in event else "") + f"data: {json.dumps(event)}\n\n"
