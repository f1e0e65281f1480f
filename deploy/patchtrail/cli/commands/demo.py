import argparse
import sys
import tempfile
from pathlib import Path

from patchtrail import demo
from patchtrail.cli.connection import open_gateway
from patchtrail.cli.out_folder import prepare_out
from patchtrail.cli.start_run import start_and_follow
from patchtrail.demo.scripted import ScriptedModel
from patchtrail.home import home_folder
from patchtrail_contracts.settings import ModelChoice
from patchtrail_gateway.issues import read_issue


def run(arguments: argparse.Namespace) -> int:
    prepare_out(arguments)
    print(
        "The model's replies are recorded. Everything else really runs: bus, ledger, sandbox, tests.", file=sys.stderr
    )
    gateway = open_gateway(local=True)
    (demos := home_folder() / "demos").mkdir(exist_ok=True)
    repo = demo.create_repository(Path(tempfile.mkdtemp(prefix="portal-", dir=demos)))
    issue = read_issue(str(demo.ISSUE))
    with ScriptedModel(demo.two_rounds()) as server:
        model = ModelChoice(server.url, "recorded", recorded=True)
        # The project needs only a Python 3, and the one that runs this is certain to be there.
        search_path = f"{Path(sys.executable).resolve().parent}:/usr/bin:/bin"
        body = {"repo": str(repo), "title": issue.title, "body": issue.body, "model": model, "search_path": search_path}
        return start_and_follow(gateway, "/issues", body, arguments)
