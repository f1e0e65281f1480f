import argparse
import sys

from patchtrail.cli.connection import open_gateway
from patchtrail.cli.run_report import finish_command, page_link
from patchtrail_contracts.report import RunReport


def run(arguments: argparse.Namespace) -> int:
    gateway = open_gateway()
    report = gateway.get(f"/runs/{arguments.run}", RunReport)
    finish_command(gateway, report, arguments)
    if not arguments.json:
        print(f"  page     {page_link(gateway, report.run_id, sys.stdout)}")
    return 0
