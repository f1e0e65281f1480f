import argparse
import asyncio
import sys

import msgspec

from patchtrail.cli.agents.stop_hook import Stop, answer
from patchtrail.cli.json_output import print_json
from patchtrail_contracts.errors import BadInput


def run(arguments: argparse.Namespace) -> int:
    """Always 0, because an agent takes status 2 as an order to go on, and would do so for ever."""
    stop = Stop()
    try:
        stop = msgspec.json.decode(b"{}" if sys.stdin.isatty() else sys.stdin.buffer.read() or b"{}", type=Stop)
        reply = asyncio.run(answer(stop, arguments.base, arguments.test))
    except (BadInput, msgspec.DecodeError) as error:
        print(f"patchtrail: {error}", file=sys.stderr)
        reply = stop.notice_reply(f"Patchtrail did not check the change. {error}")
    print_json(reply)
    return 0
