"""How `overhead.py` runs each other agent: its command line, and the replies that make it do the job."""

import json
import shlex
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

MODEL = "openai/instant"
#: LiteLLM, which all three use, would otherwise download its price list and other tables.
OFFLINE = {"LITELLM_LOCAL_MODEL_COST_MAP": "True", "LITELLM_LOCAL_ANTHROPIC_BETA_HEADERS": "True"}
OPENHANDS = """
import os, sys
from openhands.sdk import LLM, Agent, Conversation, Tool
from openhands.tools.file_editor import FileEditorTool
from openhands.tools.terminal import TerminalTool

llm = LLM(model=sys.argv[1], base_url=os.environ["OPENAI_BASE_URL"], api_key=os.environ["OPENAI_API_KEY"])
agent = Agent(llm=llm, tools=[Tool(name=TerminalTool.name), Tool(name=FileEditorTool.name)])
conversation = Conversation(agent=agent, workspace=os.getcwd())
conversation.send_message(sys.argv[2])
conversation.run()
conversation.close()
"""


def calling(*calls):
    functions = [{"name": name, "arguments": json.dumps(arguments)} for name, arguments in calls]
    listed = [{"id": f"call_{id(one)}", "type": "function", "function": one} for one in functions]
    return {"content": "Next.", "tool_calls": listed}


def mini(venv, case, home):
    replace = "import sys; p, a, b = sys.argv[1:]; t = open(p).read(); open(p, 'w').write(t.replace(a, b))"
    edit = " && ".join(shlex.join(["python3", "-S", "-c", replace, *one]) for one in case.edits)
    commands = (edit, case.test, "echo COMPLETE_TASK_AND_SUBMIT_FINAL_OUTPUT")
    words = [venv / "bin/mini", "--model", MODEL, "--yolo", "--exit-immediately", "--task", case.issue]
    variables = {"MSWEA_CONFIGURED": "true", "MSWEA_COST_TRACKING": "ignore_errors"}
    return words, variables, [calling(("bash", {"command": command})) for command in commands]


def aider(venv, case, home):
    """It is told the files, and neither lints nor commits. The map is on, as for any model that it knows."""
    facts = {"max_input_tokens": 128_000, "max_output_tokens": 8192, "litellm_provider": "openai", "mode": "chat"}
    (home / "models.json").write_text(json.dumps({MODEL: facts}))
    words = [venv / "bin/aider", "--model", MODEL, "--model-metadata-file", home / "models.json"]
    words += ["--no-analytics", "--no-check-update", "--no-show-release-notes", "--no-show-model-warnings"]
    words += [
        "--no-detect-urls",
        "--yes-always",
        "--no-stream",
        "--no-gitignore",
        "--no-auto-commits",
        "--no-auto-lint",
    ]
    words += ["--edit-format", "diff", "--map-tokens", "1024", "--auto-test", "--test-cmd", case.test]
    words += ["--message", case.issue, *{path for path, _, _ in case.edits}]
    blocks = [
        f"{path}\n```\n<<<<<<< SEARCH\n{old.rstrip()}\n=======\n{new.rstrip()}\n>>>>>>> REPLACE\n```\n"
        for path, old, new in case.edits
    ]
    return words, {}, [{"content": "\n".join(blocks)}]


def openhands(venv, case, home):
    edits = [
        ("file_editor", {"command": "str_replace", "path": str(case.repo / path), "old_str": old, "new_str": new})
        for path, old, new in case.edits
    ]
    replies = [
        calling(*edits),
        calling(("terminal", {"command": case.test})),
        calling(("finish", {"message": "Done."})),
    ]
    return [venv / "bin/python", "-P", "-c", OPENHANDS, MODEL, case.issue], {"TMUX_TMPDIR": str(home)}, replies


PEERS = {"mini": mini, "aider": aider, "openhands": openhands}


@contextmanager
def answering(messages):
    """A model on loopback that gives each message once. Yields its address."""
    waiting = list(messages)

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            self.rfile.read(int(self.headers["Content-Length"]))
            if not waiting:
                return self.send_error(400, "One request too many")
            message = {"role": "assistant", **waiting.pop(0)}
            choice = {
                "index": 0,
                "message": message,
                "finish_reason": "tool_calls" if "tool_calls" in message else "stop",
            }
            usage = {"prompt_tokens": 1, "completion_tokens": 1, "total_tokens": 2}
            body = {"id": "1", "object": "chat.completion", "created": 1, "model": "instant", "choices": [choice]}
            self.send_response(200)
            self.send_header("Content-Type", "application/json")
            self.end_headers()
            self.wfile.write(json.dumps(body | {"usage": usage}).encode())
            return None

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/v1"
        finally:
            server.shutdown()
    assert not waiting, "the tool stopped early"
