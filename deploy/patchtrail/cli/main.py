"""The entry point. A command is the module of its name in `commands`, imported only when it runs."""

import importlib
import io
import json
import os
import sys
from collections.abc import Sequence

from patchtrail.cli.parser import build_parser
from patchtrail.cli.terminal import plain
from patchtrail_contracts.errors import BadInput, Unavailable

BAD_INPUT = 2
INTERRUPTED = 130


def main(argv: Sequence[str] | None = None) -> int:
    words = list(sys.argv[1:] if argv is None else argv)
    if isinstance(sys.stdout, io.TextIOWrapper):  # A title may hold what the locale cannot.
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        arguments = build_parser().parse_args(words)
        command = importlib.import_module(f"patchtrail.cli.commands.{arguments.command.replace('-', '_')}")
        status: int = command.run(arguments)
        sys.stdout.flush()
        return status
    except (BadInput, Unavailable) as error:
        if "--json" in words:
            print(json.dumps({"error": plain(str(error))}))
        print(f"patchtrail: {plain(str(error))}", file=sys.stderr)
        return BAD_INPUT
    except KeyboardInterrupt:
        return INTERRUPTED
    except BrokenPipeError:
        # The reader, such as `head`, has had enough. Python would complain again when it flushes at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
