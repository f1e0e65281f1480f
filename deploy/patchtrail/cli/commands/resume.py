import argparse
import os

from patchtrail.cli.connection import key_for, open_gateway
from patchtrail.cli.follow_run import Follower
from patchtrail.cli.out_folder import prepare_out
from patchtrail.cli.run_report import finish_command
from patchtrail_contracts.report import RunReport
from patchtrail_forge.account import account_in


def run(arguments: argparse.Namespace) -> int:
    prepare_out(arguments)
    gateway = open_gateway()
    answer = {
        "message": arguments.message,
        "approve": arguments.approve,
        "test": arguments.test,
        "key": key_for(gateway, arguments.run),
        "forge": account_in(os.environ) if gateway.local else None,
    }
    follower = Follower(gateway)
    with follower.cancelling_on_interrupt():
        resumed = gateway.send("POST", f"/runs/{arguments.run}/resume", RunReport, answer)
        report = follower.follow(resumed.run_id, resumed.version)
    return finish_command(follower.gateway, report, arguments)
