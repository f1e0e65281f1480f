import argparse

import shtab

from patchtrail.parser import build_parser


def run(arguments: argparse.Namespace) -> int:
    print(shtab.complete(build_parser(), arguments.shell))
    return 0
