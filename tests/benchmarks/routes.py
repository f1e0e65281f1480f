"""Times the REST routes on the demo's run, and on one that is large in every way.

    python -m tests.benchmarks.routes [--steps 5000] [--files 5000] [--changed 1000] [--lines 20000] [--log-mib 20]

Both runs are real. The large one is then given its steps, a log and a wide edit, which a scripted model cannot make.
Each route is asked once, through a gateway with empty caches. CPU time includes git's, but not that of Postgres.
"""

import argparse
import asyncio
import base64
import os
import random
import time
from pathlib import Path

from patchtrail_contracts.events import Described, PatchApplied, Published, Requested, StepRecorded
from patchtrail_contracts.settings import ModelChoice
from patchtrail_contracts.stages import Stage
from patchtrail_contracts.workspace import FileChange, FileVersion
from patchtrail_ledger.client import Entry
from patchtrail_workspace.trees import Trees
from tests.support.in_process_stack import local_site, servers, shared_site
from tests.support.repos import git, write_files

TABLE = "data/table.txt"
NO_MODEL = ModelChoice("http://127.0.0.1:1/v1", "never asked")


def text(seed, size):
    return base64.encodebytes(random.Random(seed).randbytes(size * 3 // 4))


def table(lines, every=0):
    """Rows repeat, as those of a lock file do, which is hard on a diff."""
    rows = (f"edited {n}" if every and n % every == 7 else f"row {n * 7919 % 307}" for n in range(lines))
    return "\n".join(rows).encode()


async def enlarge(ledger, trees, run_id, size):
    """Gives the log's name. The edit is published again, so that a replay agrees with it."""
    for start in range(0, size.steps, 500):
        steps = [StepRecorded(f"{n}", "tool", ledger.keep_bytes(text(n, 4000)), 0) for n in range(start, start + 500)]
        await ledger.append(run_id, [Entry(step, f"more/{step.step}") for step in steps], producer="benchmark")
    edits = {f"data/{n}.txt": (text(-n, 4000), text(-n, 5000)) for n in range(size.changed)}
    edits[TABLE] = table(size.lines), table(size.lines, every=100)
    changes = [FileChange(path, *(FileVersion(ledger.keep_bytes(side)) for side in edits[path])) for path in edits]
    log = ledger.keep_bytes(text("log", size.log_mib * 2**20))
    run = await ledger.run(run_id)
    described = run.result(Described)
    commit = await trees.commit(run.workspace.edited(changes), await ledger.load(described.spec))
    entries = [
        Entry(Requested(Stage.FREEZE, "wide"), "more/freeze"),
        Entry(PatchApplied(tuple(changes), ledger.keep_bytes(b"")), "more/patch", cause=run.version + 1),
        Entry(Requested(Stage.PUBLISH), "more/publish"),
        Entry(run.result(Published).replace(commit=commit), "more/published", cause=run.version + 3),
        Entry(StepRecorded("log", "sandbox", log, 0), "more/log"),
    ]
    await ledger.append(run_id, entries, producer="benchmark")
    return log.blob


def requests(run_id, repo, blob, path, line, made):
    """By name: the method, the path and the body. `made` has the answers to earlier ones."""
    run, tree = f"/v1/runs/{run_id}", git(repo, "rev-parse", "HEAD^{tree}").decode().strip()
    pack = git(repo, "pack-objects", "--stdout", stdin=git(repo, "rev-list", "--objects", tree))
    for part in ("", "/events", "/timeline", "/errands", "/diff", "/files", "/bundle"):
        yield f"GET run{part}", "GET", run + part, {}
    yield "POST replay", "POST", f"{run}/replay", {}
    yield "POST bundles/replay", "POST", "/v1/bundles/replay", {"content": made["GET run/bundle"]}
    yield "POST why", "POST", "/v1/why", {"json": {"repo": str(repo), "path": path, "line": line, "runs": [run_id]}}
    yield "GET blobs", "GET", f"/v1/blobs/{blob}", {}
    yield "GET snapshots", "GET", f"/v1/snapshots/{tree}?repo=r", {}
    yield "PUT snapshots", "PUT", f"/v1/snapshots/{tree}?repo=r", {"content": pack}
    yield "POST issues", "POST", "/v1/issues", {"json": {"repo": str(repo), "title": "A", "body": "b"}}
    patch = base64.b64encode(made["GET run/diff"]).decode()
    yield "POST checks", "POST", "/v1/checks", {"json": {"repo": str(repo), "patch": patch}}
    yield "POST forks", "POST", f"{run}/forks", {"json": {"at": "plan"}}
    yield "POST accept", "POST", f"{run}/accept", {}
    yield "POST send-back", "POST", f"{run}/send-back", {"json": {"artifact": "plan", "reason": "No."}}
    yield "POST errands", "POST", f"{run}/errands", {"json": {"purpose": "apply", "checkout": str(repo)}}
    yield "GET errands/N", "GET", f"{run}/errands/{int(made['POST errands'][10:-1])}", {}
    for view in ("runs", "stats", f"memory?repo={repo}"):
        yield f"GET {view.partition('?')[0]}", "GET", f"/v1/{view}", {}
    yield "POST ledger/rebuild", "POST", "/v1/ledger/rebuild", {}
    yield "POST ledger/prune", "POST", "/v1/ledger/prune", {"json": {"days": 30}}


async def measure(on, *facts):
    made, times = {}, {}
    for number, (name, method, path, body) in enumerate(requests(*facts, made)):
        async with shared_site(on, model=NO_MODEL, cache=on.folder / f"cold-{facts[0]}-{number}") as site:
            began, cpu = time.perf_counter(), sum(os.times()[:4])
            answer = await site.request(method, path, **body)
            assert answer.is_success, (name, answer.text)
            times[name] = (time.perf_counter() - began, sum(os.times()[:4]) - cpu, len(answer.content))
            made[name] = answer.content
    return times


async def main(size):
    with servers() as on:
        async with local_site(on) as site:
            repos = [Path(site.new_repo()), Path(site.new_repo())]
            files = {f"data/{n}.txt": text(-n, 4000) for n in range(size.files)}
            write_files(repos[1], files | {TABLE: table(size.lines)})
            git(repos[1], "add", "-A")
            git(repos[1], "-c", "gc.auto=0", "commit", "-qm", "Grow")
            small, large = [(await site.fix(repo=str(repo)))["run_id"] for repo in repos]
        async with shared_site(on) as site:
            issue = (await site.ledger.run(small)).started.issue.artifact
        before = await measure(on, small, repos[0], issue, "portal/auth.py", 26)
        async with shared_site(on) as site:
            log = await enlarge(site.ledger, Trees(site.ledger, on.folder), large, size)
        after = await measure(on, large, repos[1], log, TABLE, 108)
    print(f"{'':<22}{'small: s':>9}{'CPU':>7}{'large: s':>10}{'CPU':>7}{'answer, KiB':>13}")
    for name, (seconds, cpu, length) in after.items():
        print(f"{name:<22}{before[name][0]:9.3f}{before[name][1]:7.2f}{seconds:10.3f}{cpu:7.2f}{length / 1024:13,.0f}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    for option, default in {"steps": 5000, "files": 5000, "changed": 1000, "lines": 20_000, "log-mib": 20}.items():
        parser.add_argument(f"--{option}", type=int, default=default)
    asyncio.run(main(parser.parse_args()))
