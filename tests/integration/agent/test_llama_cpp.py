"""A real llama.cpp server, as far as a small model allows: it cannot fix a bug, but all else is as with a large one."""

import os
import shutil
import subprocess
import time
from contextlib import suppress

import pytest

from patchtrail.cli.doctor import checks
from patchtrail.local.servers.addresses import bind_loopback
from patchtrail_agent.messages import Image, ModelRequest, Reply, StagePrompt, ToolCall, ToolResult, ToolSchema
from patchtrail_agent.providers import port
from patchtrail_agent.providers.call import Call
from patchtrail_contracts.events import Usage
from patchtrail_contracts.providers import Credential
from patchtrail_gateway.model_settings import model_in
from patchtrail_runtime.http_client import RequestFailed, http_request

MODEL = os.environ.get("PATCHTRAIL_TEST_GGUF")
pytestmark = [
    pytest.mark.toolchain,
    pytest.mark.skipif(not (MODEL and shutil.which("llama-server")), reason="needs llama-server and a GGUF model"),
]
CONTEXT = 4096
TOOL = ToolSchema("read", "Read a file.", {"type": "object", "properties": {"at": {"type": "string"}}})
REQUEST = ModelRequest(StagePrompt("Be brief.", ("The file a.py is broken.",), "Tell a long story of it."), (TOOL,))


@pytest.fixture(scope="module")
def variables():
    with bind_loopback() as free:
        number = free.getsockname()[1]
    options = f"--jinja --host 127.0.0.1 --port {number} --ctx-size {CONTEXT} --parallel 1 --threads 1 --temp 0"
    command = ["llama-server", "--model", MODEL, "--api-key", "a-key", *options.split()]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as server:
        try:
            while not _is_ready(number):
                assert server.poll() is None, "llama-server did not start"
                time.sleep(0.2)
            url = f"http://127.0.0.1:{number}/v1"
            yield {"PATCHTRAIL_MODEL": "small", "OPENAI_BASE_URL": url, "OPENAI_API_KEY": "a-key"}
        finally:
            server.kill()


def _is_ready(number):
    with (
        suppress(RequestFailed),
        http_request("GET", f"http://127.0.0.1:{number}/health", timeout_s=5, use_proxy=False),
    ):
        return True


async def ask(variables, request, progress=lambda _: None):
    endpoint = model_in(variables).endpoint("small")
    return await port.complete(Call(endpoint, Credential("a-key"), "", {}, None, 4, on_progress=progress), request)


async def test_a_reply_streams_is_cut_at_its_limit_and_a_history_with_calls_is_accepted(variables):
    progress = []
    first = await ask(variables, REQUEST, progress.append)
    assert (first.cut, first.usage.output_tokens) == (True, 4) and len(progress) > 2
    called = Reply((ToolCall("call00001", "read", '{"at": "a.py"}'),), Usage(), first.provider)
    second = await ask(variables, REQUEST._replace(history=(called, ToolResult("call00001", "read", "pass"))))
    assert second.usage.input_tokens > first.usage.input_tokens


async def test_a_long_prompt_and_a_picture_are_known_as_refused(variables):
    long = REQUEST._replace(prompt=REQUEST.prompt._replace(own="word " * 2 * CONTEXT))
    assert (await ask(variables, long)).too_long
    assert (await ask(variables, REQUEST._replace(images=(Image("image/png", b"\x89PNG"),)))).refused_pictures


def test_doctor_reaches_the_model(variables, monkeypatch):
    for name, value in (variables | {"PATCHTRAIL_OUTPUT_LIMIT": "16"}).items():
        monkeypatch.setenv(name, value)
    assert " tool" in checks.model()


async def test_a_fix_ends_with_a_named_failure_and_harms_nothing(demo_run, variables):
    done = await demo_run.fix({}, variables=variables | {"PATCHTRAIL_OUTPUT_LIMIT": "32"})
    assert (done.task.status, done.failure.service) == ("failed", "analyzer")
    assert "cut off" in done.failure.reason or "no usable result" in done.failure.reason
    assert done.usage.model_calls >= 3 and done.usage.cached_tokens > done.usage.input_tokens / 2
    assert demo_run.is_untouched()
