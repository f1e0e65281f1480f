import asyncio
import random
import subprocess
import sys
import tracemalloc
from contextlib import suppress
from pathlib import Path

import msgspec
import pytest

from patchtrail.local.servers.programs import bubblewrap
from patchtrail_sandbox.backends.common import Output

PATH = f"{Path(sys.base_prefix, 'bin')}:/usr/bin"
RUNNER = """
import asyncio, pathlib, sys, threading, msgspec
from patchtrail_sandbox.backends import choose, operator_mounts
from patchtrail_sandbox.plan import Plan
from patchtrail_sandbox.policy import Policy
policy = msgspec.json.decode(sys.argv[2], type=Policy)
backend = asyncio.run(choose(pathlib.Path(sys.argv[1]), policy))
backend.run(Plan(operator_mounts(policy), sys.argv[3], 60), threading.Event())
"""


class Sleeper:
    """A process that leaves its session, and that the host can recognise."""

    def __init__(self):
        self._seconds = f"100.{random.SystemRandom().randrange(10**9)}"
        self.script = f"setsid sleep {self._seconds} & "

    def lives(self):
        for file in Path("/proc").glob("[0-9]*/cmdline"):
            with suppress(OSError):
                if file.read_text(errors="replace") == f"sleep\0{self._seconds}\0":
                    return True
        return False

    async def until(self, *, lives):
        async with asyncio.timeout(20):
            while self.lives() != lives:
                await asyncio.sleep(0.02)


@pytest.fixture(scope="module")
async def small(serve):
    async with serve(memory_mb=128, processes=40, disk_mb=16, output_kb=16, commands=1) as box:
        yield box


async def test_a_hang_ends_at_the_time_limit_with_its_whole_tree(box):
    sleeper = Sleeper()
    outcome = await box.run(f"{sleeper.script} echo so far; trap '' TERM; sleep 100", timeout_s=1)
    assert (outcome.limit, outcome.output, outcome.exit_status) == ("time", "so far\n", 137)
    assert not sleeper.lives()


async def test_endless_output_still_ends_at_the_time_limit(small):
    assert (await small.run("yes", timeout_s=0.3)).limit == "time"


async def test_a_child_that_holds_the_output_neither_delays_nor_outlives_the_command(box):
    sleeper = Sleeper()
    outcome = await box.run(f"{sleeper.script} sleep 0.1; echo done", timeout_s=30)
    assert (outcome.exit_status, outcome.limit, outcome.output) == (0, None, "done\n")
    assert not sleeper.lives()


async def test_cancelling_kills_the_tree_and_frees_its_turn(small):
    sleeper = Sleeper()
    running = asyncio.create_task(small.run(f"{sleeper.script} wait"))
    await sleeper.until(lives=True)
    waiting = asyncio.create_task(small.run("echo next"))
    assert not (await asyncio.wait([waiting], timeout=0.3))[0]
    running.cancel()
    await sleeper.until(lives=False)
    assert (await waiting).output == "next\n"


async def test_a_command_dies_with_its_runner(policy, tmp_path, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    sleeper = Sleeper()
    arguments = [str(bubblewrap()), msgspec.json.encode(policy), f"{sleeper.script} wait"]
    with subprocess.Popen([sys.executable, "-c", RUNNER, *arguments]) as runner:
        try:
            await sleeper.until(lives=True)
        finally:
            runner.kill()
    await sleeper.until(lives=False)


async def test_a_flood_keeps_its_head_and_tail_in_flat_memory(small):
    tracemalloc.start()
    try:
        outcome = await small.run(r"printf 'head\377'; head -c 200000000 /dev/zero; echo tail >&2")
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert outcome.output.startswith("head\ufffd") and "tail\n" in outcome.output[-8192:]
    assert f"[{200_000_010 - 16 * 1024} bytes left out]" in outcome.output
    assert (outcome.exit_status, outcome.limit) == (0, None)
    assert peak < 10 * 2**20


@pytest.mark.parametrize("seed", range(20))
def test_head_and_tail_do_not_depend_on_how_output_arrives(seed):
    dice, output = random.Random(seed), Output(20)
    chunks = ["".join(dice.choices("abc", k=dice.randrange(15))) for _ in range(dice.randrange(8))]
    for chunk in chunks:
        output.add(chunk.encode())
    whole = "".join(chunks)
    cut = f"{whole[:10]}\n[{len(whole) - 20} bytes left out]\n{whole[-10:]}"
    assert output.text() == (whole if len(whole) <= 20 else cut)


@pytest.mark.parametrize(
    ("script", "limit"),
    [
        ("python3 -c 'import time; held = b\"x\" * 2**28; time.sleep(20)'", "memory"),
        ("for n in $(seq 80); do sleep 20 & done; wait", "processes"),
        ("head -c 32M /dev/zero > big", "disk"),
        ("for folder in . /tmp ~; do head -c 7M /dev/zero > $folder/part; done; sleep 20", "disk"),
    ],
)
async def test_the_limit_that_ended_a_command_is_named(small, script, limit):
    outcome = await small.run(script, path=PATH)
    assert outcome.limit == limit, outcome
    assert outcome.exit_status != 0


async def test_memory_that_workers_share_or_only_reserve_is_not_held_against_them(small):
    code = "import mmap, os, time; m = mmap.mmap(-1, 2**30); b = b'x' * 2**26; os.fork(); os.fork(); time.sleep(0.3)"
    outcome = await small.run(f'python3 -c "{code}"', path=PATH)
    assert (outcome.exit_status, outcome.limit) == (0, None)
