import argparse
import os
import sys
from pathlib import Path

import msgspec

from patchtrail.cli.connection import open_gateway
from patchtrail.cli.follow_run import Follower
from patchtrail.cli.json_output import print_json
from patchtrail.cli.out_folder import prepare_out, write_files
from patchtrail.cli.repo_name import repo_name
from patchtrail.cli.run_report import print_report
from patchtrail.cli.terminal import plain
from patchtrail_contracts.bundle import MAX_BYTES
from patchtrail_contracts.report import Replayed, RunReport, TestLists
from patchtrail_gateway.input_files import read_bytes


def run(arguments: argparse.Namespace) -> int:
    is_bundle = Path(arguments.run).is_file() or not arguments.run.isalnum()
    bundle = read_bytes(arguments.run, "bundle", MAX_BYTES) if is_bundle else None
    prepare_out(arguments)
    query: dict[str, str | None] = {"repo": repo_name(arguments.repo) if arguments.repo else None}
    if arguments.rerun:
        query |= {"rerun": "true", "search_path": os.environ.get("PATH")}
        query["allow_setup"] = "true" if is_bundle and arguments.allow_setup else None
    gateway = open_gateway()
    path = "/bundles/replay" if is_bundle else f"/runs/{arguments.run}/replay"
    replayed = gateway.send("POST", path, Replayed, bundle, query=query)
    if arguments.out:
        write_files(Path(arguments.out), replayed.files)

    differences: list[str] = []
    if replayed.rerun:
        follower = Follower(gateway)
        with follower.cancelling_on_interrupt():
            differences = _differences(replayed.report, follower.follow(replayed.rerun))
    if arguments.json:
        rerun = {"rerun": {"run_id": replayed.rerun, "differences": differences}} if replayed.rerun else {}
        print_json(msgspec.to_builtins(replayed.report) | rerun)
    else:
        print_report(replayed.report, arguments)
        print(
            "The hash chain is whole" + (", and the commit was rebuilt." if replayed.report.commit else "."),
            file=sys.stderr,
        )
        if replayed.rerun:
            print(plain("\n".join(differences)) or "The tests gave the same results again.")
    return 1 if differences else 0


def _differences(then: RunReport, now: RunReport) -> list[str]:
    if not (now.tests and now.tests.ran) and now.task.status != "completed":
        return [f"The tests did not run again: {now.failure.reason if now.failure else now.task.status}"]
    differences = changed_outcomes(then.tests or TestLists(), now.tests or TestLists())
    return differences + ([] if now.gates["TEST"].passed else [f"The TEST gate fails: {now.gates['TEST'].evidence}"])


def changed_outcomes(then: TestLists, now: TestLists) -> list[str]:
    """A verdict can be cut short, so a test that only one side ran counts only if the verdict rests on it."""
    before, after = _outcomes(then), _outcomes(now)
    compared = (before.keys() & after.keys()) | {*then.fixed, *then.broken, *now.fixed, *now.broken}
    changed = [test for test in sorted(compared) if before.get(test) != after.get(test)]
    return [f"{test}: was {before.get(test, 'not run')}, now {after.get(test, 'not run')}" for test in changed]


def _outcomes(tests: TestLists) -> dict[str, str]:
    """A test that is in several lists gets the last, which is the most specific."""
    lists = {kind: ids for kind, ids in msgspec.structs.asdict(tests).items() if isinstance(ids, tuple)}
    return {test: kind.replace("_", " ") for kind, ids in lists.items() for test in ids}
