import argparse

from patchtrail.cli.json_output import print_json
from patchtrail.cli.terminal import plain
from patchtrail.cli.write_checkout import write


def run(arguments: argparse.Namespace) -> int:
    report, outcome = write(arguments, "apply")
    if arguments.json:
        print_json({"run_id": report.run_id, "written": outcome.written, "conflicts": outcome.conflicts})
    else:
        for line in (
            *(f"wrote {path}" for path in outcome.written),
            *(f"conflict {c.path}: {c.reason}" for c in outcome.conflicts),
        ):
            print(plain(line))
    return 1 if outcome.conflicts else 0
