import argparse

import msgspec

from patchtrail.cli.json_output import print_json
from patchtrail.cli.terminal import plain
from patchtrail.cli.write_checkout import write
from patchtrail_contracts.verdict import Rollback


def run(arguments: argparse.Namespace) -> int:
    report, outcome = write(arguments, "rollback", merge=arguments.merge)
    rollback = Rollback.of(outcome.written, outcome.conflicts)
    if arguments.json:
        print_json({"run_id": report.run_id, **msgspec.structs.asdict(rollback)})
        return 1 if rollback.conflicts else 0
    for path in rollback.restored:
        print(plain(f"restored {path}"))
    for conflict in rollback.conflicts:
        print(plain(f"conflict {conflict.path}: {conflict.reason}"))
    if rollback.conflicts and not arguments.merge:
        print(f"`patchtrail rollback {report.run_id} --merge` takes out the run's hunks and keeps yours.")
    if rollback.status == "not_required":
        print("None of this run's edits are in the working tree.")
    return 1 if rollback.conflicts else 0
