import argparse

import shtab

from patchtrail.cli.parser import build_parser

#: How an argument is completed, by the name that the help gives it.
_COMPLETERS = {
    **dict.fromkeys(("DIR", "DIR_OR_URL"), shtab.DIRECTORY),
    **dict.fromkeys(("ISSUE", "PATCH", "ROWS", "FILE", "RUN_OR_BUNDLE", "PATH:LINE"), shtab.FILE),
}


def run(arguments: argparse.Namespace) -> int:
    script = shtab.complete(_with_completers(build_parser()), arguments.shell)
    # shtab marks a repeated argument with `(*)`, after which zsh completes only the first.
    print(script.replace('"(*):', '"*:') if arguments.shell == "zsh" else script)
    return 0


def _with_completers(parser: argparse.ArgumentParser) -> argparse.ArgumentParser:
    for action in parser._actions:
        if isinstance(action, argparse._SubParsersAction):
            for command in action.choices.values():
                _with_completers(command)
        elif completer := _COMPLETERS.get(str(action.metavar)):
            action.complete = completer  # type: ignore[attr-defined]
    return parser
