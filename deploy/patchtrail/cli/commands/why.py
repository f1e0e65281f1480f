import argparse
import os
from pathlib import Path

from patchtrail.cli.connection import open_gateway
from patchtrail.cli.json_output import print_json
from patchtrail.cli.terminal import plain
from patchtrail_contracts.errors import BadInput, NotFound
from patchtrail_contracts.provenance import Provenance
from patchtrail_gateway.input_files import read_bytes
from patchtrail_workspace.checkout import Checkout

MAX_FILE = 2 * 2**20


def run(arguments: argparse.Namespace) -> int:
    name, _, line = arguments.place.rpartition(":")
    if not (name and line.isdecimal() and int(line)):
        raise BadInput(f"{arguments.place} is not PATH:LINE; give one such as src/app.py:42.")
    file = Path(arguments.repo, name).resolve()
    with Checkout(arguments.repo) as checkout:
        body = {"repo": str(checkout.root), "path": os.path.relpath(file, checkout.root), "line": int(line)}
        if arguments.run:
            body["runs"] = [arguments.run]
        else:
            body |= {"content": read_bytes(str(file), "file", MAX_FILE), "runs": checkout.delivered_runs()}
    try:
        found = open_gateway().send("POST", "/why", Provenance, body)
    except NotFound as nothing:
        print_json({"run_id": None, "reason": str(nothing)}) if arguments.json else print(plain(str(nothing)))
        return 1
    if arguments.json:
        print_json(found)
        return 0
    rows = [("run", found.run_id), ("edit", f"event {found.edit.event}: {found.edit.summary}")]
    rows += [("plan", f"{found.node.id}: {found.node.output}")] if found.node else []
    rows += [("cause", f"{hypothesis.claim}\n{'':7}checked by: {hypothesis.check}") for hypothesis in found.hypotheses]
    rows += [("issue", f"{found.issue.title} {found.issue.url or ''}".rstrip())]
    print(plain("\n".join(f"{label:<7}{text}" for label, text in rows)))
    return 0
