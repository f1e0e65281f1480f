"""Times whole commands, cancelling and replay on a stack of its own: python -m tests.benchmarks.commands"""

import socket
import statistics
import tempfile
import time
from pathlib import Path

from patchtrail import demo
from patchtrail.cli.gateway_client import Gateway
from patchtrail.demo.scripted import ScriptedModel
from patchtrail_contracts.bundle import read_bundle
from patchtrail_contracts.fold import fold
from patchtrail_contracts.record import GENESIS, Stored, chain_hash, verified
from tests.support.cli import Cli
from tests.support.scripts import call, reply, script

REPEATS = 5


def timed(label, action, before=lambda: None):
    seconds = []
    for _ in range(REPEATS):
        given = before()
        began = time.perf_counter()
        action(given)
        seconds.append(time.perf_counter() - began)
    print(f"{label:<34}median {statistics.median(seconds):.3f} s, worst {max(seconds):.3f} s")


def succeed(cli, *words, **options):
    done = cli(*words, **options)
    assert done.status == 0, done.stderr
    return done


def time_cancelling(cli, repo):
    """From the request to cancel until the model's connection is closed, and until the sandboxed command is gone."""
    gateway = Gateway(**cli("up", "--json").json, local=True)

    def cancel():
        gateway.send("POST", f"/runs/{gateway.get('/runs', dict)['runs'][0]['run_id']}/cancel", bytes)

    with socket.create_server(("127.0.0.1", 0)) as silent:
        model = {"OPENAI_BASE_URL": f"http://127.0.0.1:{silent.getsockname()[1]}", "PATCHTRAIL_MODEL": "silent"}

        def calling():
            cli.spawn("fix", demo.ISSUE, "--repo", repo, env=model)
            return silent.accept()[0].makefile("rb")

        timed("cancel a model call", lambda request: (cancel(), request.read()), calling)

    def wait_until(sleeping):
        while any(command_line(path) == b"sleep\x0098.765\0" for path in Path("/proc").glob("*/cmdline")) != sleeping:
            time.sleep(0.01)

    with ScriptedModel(script(analyze=[reply(call("run", command="sleep 98.765"))])) as server:

        def running():
            cli.spawn("fix", demo.ISSUE, "--repo", repo, model=server)
            wait_until(sleeping=True)

        timed("cancel a sandbox", lambda _: (cancel(), wait_until(sleeping=False)), running)


def command_line(path):
    try:
        return path.read_bytes()
    except OSError:
        return b""


def time_replay(bundle):
    first, *rest = [row.body for row in read_bundle(bundle.read_bytes()).events]
    rows, previous = [], GENESIS
    for seq, body in enumerate([first, *rest[:-3] * 100][:1000], 1):
        rows.append(Stored(seq, previous, previous := chain_hash(previous, seq, body), body))
    timed("verify and fold 1,000 events", lambda _: fold(verified(rows)))


def main():
    with tempfile.TemporaryDirectory() as folder:
        cli = Cli(Path(folder, "home"))
        try:
            run = succeed(cli, "demo", "--json").json["run_id"]
            timed("--help", lambda _: succeed(cli, "--help"))
            timed("demo, stack running", lambda _: succeed(cli, "demo"))
            timed("demo, stack stopped", lambda _: succeed(cli, "demo"), lambda: cli("down"))
            for words in (["show", run], ["replay", run], ["export", run, Path(folder, "bundle")], ["runs"]):
                timed(words[0], lambda _, words=words: succeed(cli, *words))
            time_replay(Path(folder, "bundle"))
            time_cancelling(cli, demo.create_repository(Path(folder, "portal")))
        finally:
            cli("down")


if __name__ == "__main__":
    main()
