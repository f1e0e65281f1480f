import argparse

from patchtrail.cli.connection import open_gateway
from patchtrail.cli.json_output import print_json
from patchtrail.cli.repo_name import repo_name
from patchtrail.cli.terminal import plain
from patchtrail_contracts.artifacts import Hint
from patchtrail_contracts.errors import BadInput

Entries = dict[str, list[Hint]]


def run(arguments: argparse.Namespace) -> int:
    if (arguments.action == "list") == bool(arguments.text):
        raise BadInput("Use `patchtrail memory`, `patchtrail memory add TEXT` or `patchtrail memory forget ID`.")
    repo, gateway = repo_name(arguments.repo), open_gateway()
    if arguments.action == "add":
        known = gateway.send("POST", "/memory", Entries, {"repo": repo, "kind": arguments.kind, "text": arguments.text})
    elif arguments.action == "forget":
        known = gateway.send("DELETE", f"/memory/{arguments.text}", Entries, query={"repo": repo})
    else:
        known = gateway.get("/memory", Entries, repo=repo)
    if arguments.json:
        print_json(known)
    else:
        rows = [f"{hint.id:>4}  {hint.kind:<16}{hint.text}" for hint in known["entries"]]
        print(plain("\n".join(rows)) or f"Nothing is remembered about {repo}.")
    return 0
