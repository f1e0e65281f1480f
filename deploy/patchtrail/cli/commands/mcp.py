import argparse

from patchtrail.cli.agents.mcp_server import create_server


def run(arguments: argparse.Namespace) -> int:
    create_server(arguments.repo, arguments.test).run("stdio")
    return 0
