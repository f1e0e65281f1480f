"""An OpenAI-compatible server on loopback that answers from a script. The demo and the tests use it as their model.

A script maps a stage to its replies, one per turn; the last one repeats. Keys go from the specific to the general:
`code/T1@2` (node and attempt), `code@2`, `code/T1`, `code`. A reply is `{"calls": [{"tool": NAME, ...arguments}]}`,
with `content` and `message` (more fields of the message) if wanted; or `{"status", "body", "headers"}` for a raw
answer; or a function from the request to a reply. Under `/recorded` it answers in Patchtrail's own form.
"""

import json
import threading
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any, NamedTuple, Self


class Request(NamedTuple):
    run: str
    stage: str
    node: str
    attempt: int
    turn: int
    authorization: str
    body: dict[str, Any]
    path: str
    headers: Message


Reply = Mapping[str, Any]
Script = Mapping[str, Sequence[Reply | Callable[[Request], Reply]]]


class ScriptedModel(ThreadingHTTPServer):
    request_queue_size = 128

    def __init__(self, script: Script) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.script = script
        self.requests: list[Request] = []
        self.url = f"http://127.0.0.1:{self.server_port}/v1"

    def __enter__(self) -> Self:
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self.shutdown()
        self.socket.close()

    def reply_to(self, request: Request) -> Reply:
        self.requests.append(request)
        stage, node, attempt = request.stage, request.node, request.attempt
        keys = (f"{stage}/{node}@{attempt}", f"{stage}@{attempt}", f"{stage}/{node}", stage)
        replies = next((self.script[key] for key in keys if key in self.script), None)
        if not replies:
            return {"status": 400, "body": f"the script has no reply for the {stage} stage"}
        reply = replies[min(request.turn, len(replies)) - 1]
        return reply(request) if callable(reply) else reply

    def answer(self, request: Request) -> Reply:
        """The status, body and headers."""
        reply = self.reply_to(request)
        if "status" in reply:
            return reply
        completion = _completion(request, reply)
        return {
            "status": 200,
            "body": json.dumps(_own_form(completion) if request.path.endswith("/recorded") else completion),
        }


def _own_form(completion: dict[str, Any]) -> dict[str, Any]:
    calls = completion["choices"][0]["message"]["tool_calls"]
    parts = [{"type": "tool_call", "call_id": call["id"], **call["function"]} for call in calls]
    sent, received = completion["usage"].values()
    return {"parts": parts, "usage": {"model_calls": 1, "input_tokens": sent, "output_tokens": received}}


def _completion(request: Request, reply: Reply) -> dict[str, Any]:
    calls = [
        {
            "id": f"call_{request.turn}_{number}",
            "type": "function",
            "function": {"name": call["tool"], "arguments": json.dumps({k: v for k, v in call.items() if k != "tool"})},
        }
        for number, call in enumerate(reply.get("calls", []))
    ]
    message = {"role": "assistant", "content": reply.get("content"), "tool_calls": calls, **reply.get("message", {})}
    usage = {"prompt_tokens": len(json.dumps(request.body)) // 4, "completion_tokens": len(json.dumps(message)) // 4}
    choice = {"index": 0, "message": message, "finish_reason": "tool_calls" if calls else "stop"}
    return {"object": "chat.completion", "choices": [choice], "usage": reply.get("usage", usage)}


class _Handler(BaseHTTPRequestHandler):
    server: ScriptedModel

    def do_POST(self) -> None:
        run, stage, node, attempt, turn = (
            self.headers.get(f"X-Patchtrail-{name}", "1") for name in Request._fields[:5]
        )
        length = int(self.headers["Content-Length"])
        if len(sent := self.rfile.read(length)) < length:
            return  # A worker that is killed stops in mid-request.
        body = json.loads(sent)
        authorization = self.headers["Authorization"]
        request = Request(run, stage, node, int(attempt), int(turn), authorization, body, self.path, self.headers)
        answer = self.server.answer(request)
        with suppress(ConnectionError):  # A cancelled run hangs up.
            self.send_response(answer["status"])
            for name, value in {"Content-Type": "application/json", **answer.get("headers", {})}.items():
                self.send_header(name, value)
            self.end_headers()
            body = answer.get("body", "")
            for piece in [body] if isinstance(body, str | bytes) else body:
                self.wfile.write(piece.encode() if isinstance(piece, str) else piece)

    def log_message(self, format: str, *args: Any) -> None:
        """Progress is the run's to show."""
