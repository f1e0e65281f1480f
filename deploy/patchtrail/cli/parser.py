"""The command line's grammar. It imports nothing of the product, so `--help` is instant."""

import argparse
import math
from collections.abc import Iterable
from typing import Any, NoReturn

from patchtrail_contracts.errors import BadInput

EPILOG = "exit status: 0 success, 1 failed, 2 bad input or set-up, 3 waiting for a person, 4 answered, 130 cancelled"


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise BadInput(f"{message}; see `{self.prog} --help`.")

    def parse_known_args(self, args: Any = None, namespace: Any = None) -> tuple[Any, list[str]]:
        """Each command refuses its own unknown options, because only it knows the nearest."""
        parsed, rest = super().parse_known_args(args, namespace)
        for word in rest:
            if word.startswith("--"):
                self._unknown(word.partition("=")[0], self._option_string_actions)
        return parsed, rest

    def _check_value(self, action: argparse.Action, value: Any) -> None:
        if action.choices and value not in action.choices:
            self._unknown(value, action.choices)

    def _unknown(self, word: str, known: Iterable[str]) -> NoReturn:
        import difflib

        nearest = difflib.get_close_matches(word, list(known), n=1, cutoff=0.6)
        self.error(f"`{word}` is unknown here" + (f", and the nearest is `{nearest[0]}`" if nearest else ""))


def dollars(text: str) -> float:
    amount = float(text.removeprefix("$"))
    if not 0 < amount < math.inf:
        raise ValueError(text)
    return amount


def count(text: str) -> int:
    if int(text) < 1:
        raise ValueError(text)
    return int(text)


_OPTIONS: dict[str, dict[str, object]] = {
    "--repo": {"metavar": "DIR", "default": ".", "help": "the repository (default: this folder)"},
    "--test": {"metavar": "CMD", "help": "the test command (default: found from the project)"},
    "--setup": {"metavar": "CMD", "help": "installs the dependencies (default: found from the project)"},
    "--build": {"metavar": "CMD", "help": "builds what the tests load (default: found from the project)"},
    "--out": {"metavar": "DIR", "help": "write patch.diff, pr.md, tests/ and evaluation.json there"},
    "--allow": {"metavar": "RULE", "action": "append", "help": "let the patch do what this rule refuses; repeatable"},
    "--env": {"metavar": "NAME", "action": "append", "help": "pass this variable to the tests; repeatable"},
    "run": {"metavar": "RUN", "help": "a run's id, or the start of it"},
}


def build_parser() -> argparse.ArgumentParser:
    description = "An issue goes in, and a pull request comes out with its own proof."
    parser = _Parser(prog="patchtrail", description=description, epilog=EPILOG)
    parser.add_argument("--version", action="version", version="patchtrail 0.1.0")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def command(name: str, summary: str, *shared: str) -> argparse.ArgumentParser:
        added = commands.add_parser(name, help=summary, description=f"{summary[0].upper()}{summary[1:]}.")
        for option in shared:
            added.add_argument(option, **_OPTIONS[option])  # type: ignore[arg-type]
        added.add_argument("--json", action="store_true", help="print JSON alone on standard output")
        return added

    command("demo", "fix a bundled buggy project, with recorded model replies and no key", "--out")

    summary = "find and try the project's commands, and write them to patchtrail.toml"
    command("init", summary, "--repo", "--test", "--setup", "--build")

    fix = command("fix", "fix an issue, and deliver only if the evidence holds", "--test", "--out", "--allow", "--env")
    fix.add_argument("--repo", metavar="DIR_OR_URL", help="the repository (default: this folder, or the issue's own)")
    fix.add_argument("issue", metavar="ISSUE", help="a file, a URL, or - for standard input")
    fix.add_argument("--budget", metavar="USD", type=dollars, help="make no model call past this (default: 10)")
    delivery = fix.add_mutually_exclusive_group()
    delivery.add_argument("--in-place", action="store_true", help="edit the working tree, and make no branch")
    delivery.add_argument("--pr", action="store_true", help="push the commit, and open a pull request")
    fix.add_argument("--draft", action="store_true", help="with --pr, open it as a draft")

    locate = command("locate", "rank the files and symbols that issues are about, with no model", "--repo")
    locate.add_argument("issues", metavar="ISSUE", nargs="+", help="files, or - for standard input")

    check = command(
        "check", "judge anyone's patch by tests and rules, with no model", "--repo", "--test", "--allow", "--env"
    )
    summary = "check anyone's patch, and then have a model try to break it"
    review = command("review", summary, "--repo", "--test", "--allow", "--env")
    for judge in (check, review):
        judge.add_argument(
            "patch", metavar="PATCH", nargs="?", help="a diff, - for standard input, or a pull request's URL"
        )
        judge.add_argument("--base", metavar="REF", help="judge HEAD, or apply PATCH, from the merge base with REF")
        judge.add_argument(
            "--uncommitted", action="store_true", help="judge the working tree, untracked files included"
        )
        judge.add_argument("--directory", metavar="DIR", help="the folder that the names in PATCH start from")
        judge.add_argument("--against", metavar="RUN", help="also require the frozen tests of this run")
        judge.add_argument("--post", action="store_true", help="put the verdict on the pull request")
    review.add_argument("--issue", metavar="ISSUE", help="what the change is for (default: its own description)")
    review.add_argument("--budget", metavar="USD", type=dollars, help="make no model call past this (default: 10)")
    review.add_argument("--out", metavar="DIR", help="write review.md, the findings' tests and evaluation.json there")

    command("mcp", "serve locate, check, review and fix to a coding agent, on standard input", "--repo", "--test")
    stop_hook = command("stop-hook", "check the working tree when a coding agent stops, as its hook", "--test")
    stop_hook.add_argument("--base", metavar="REF", help="also judge the commits since the merge base with REF")

    bench = command("bench", "fix a file of issues, and write SWE-bench's predictions and the metrics", "--test")
    bench.add_argument("rows", metavar="ROWS", help="JSON lines or a JSON array, with SWE-bench's fields")
    bench.add_argument("--out", metavar="DIR", help="where results go, and are resumed from (default: ./ROWS-results)")
    bench.add_argument("--jobs", metavar="N", type=count, default=4, help="rows at a time (default: 4)")
    bench.add_argument("--limit", metavar="N", type=count, help="only the first N rows")
    bench.add_argument("--setup", metavar="CMD", help="installs the dependencies, for rows that do not say how")
    bench.add_argument("--budget", metavar="USD", type=dollars, help="the budget of each row")
    bench.add_argument("--retry", action="store_true", help="run undelivered rows again, and pay for them again")

    runs = command("runs", "list runs, newest first")
    runs.add_argument("--repo", metavar="DIR", help="only this repository's")
    runs.add_argument("--limit", metavar="N", type=int, default=20, help="how many (default: 20)")
    command("show", "show a run", "run", "--out")
    command("cancel", "stop a run, and roll back its edits", "run")
    resume = command(
        "resume", "answer a waiting run, or follow a running one", "run", "--test", "--setup", "--build", "--out"
    )
    resume.add_argument("--message", metavar="TEXT", help="your answer")
    resume.add_argument(
        "--approve", action="store_true", help="approve the high-risk plan, or allow the rule, that the run asks about"
    )
    retry = command("retry", "go on from where a failed run stopped, paying for nothing twice", "run", "--out")
    retry.add_argument("--budget", metavar="USD", type=dollars, help="what the retry may spend (default: as before)")

    command("accept", "record that you accept a completed run's work", "run")
    send_back = command("send-back", "have one artifact of a run redone, and all after it", "run", "--out")
    send_back.add_argument("artifact", choices=["hypothesis", "tests", "plan", "patch", "description"])
    send_back.add_argument("--reason", metavar="TEXT", required=True, help="what should be different")
    stats = command("stats", "show the eight project metrics")
    stats.add_argument("--repo", metavar="DIR", help="only this repository's runs")
    stats.add_argument("--days", metavar="N", type=int, help="only runs of the last N days")

    apply = command("apply", "put a completed run's edits into the working tree", "run")
    rollback = command("rollback", "take a run's edits out of the working tree", "run")
    rollback.add_argument("--merge", action="store_true", help="also from files that you have changed since")
    for writer in (apply, rollback):
        writer.add_argument("--repo", metavar="DIR", help="the checkout (default: the run's own)")

    replay = command("replay", "check a run's events and rebuild its commit, with no model", "--out")
    replay.add_argument("run", metavar="RUN_OR_BUNDLE", help="a run's id, or a file from `export`")
    replay.add_argument("--rerun", action="store_true", help="also run the tests again, and report any difference")
    replay.add_argument("--repo", metavar="DIR", help="a checkout whose installed dependencies the rerun uses")
    replay.add_argument("--allow-setup", action="store_true", help="run a bundle's setup command, with the network")
    export = command("export", "write a run as one self-contained bundle", "run")
    export.add_argument("file", metavar="FILE")
    fork = command("fork", "redo a run from one stage on, reusing all before it", "run", "--out")
    fork.add_argument("--at", metavar="STAGE", required=True, help="such as diagnose, plan, code or review")
    fork.add_argument("--hint", "--message", metavar="TEXT", help="what to do differently")
    fork.add_argument("--model", metavar="NAME", help="instead of PATCHTRAIL_MODEL")
    why = command("why", "lead from a delivered line to its edit, plan node, hypothesis and issue", "--repo")
    why.add_argument("place", metavar="PATH:LINE")
    why.add_argument("--run", metavar="RUN", help="count lines in this run's version of the file")
    ledger = command("ledger", "rebuild the ledger's views, or drop old runs' transcripts")
    ledger.add_argument("action", choices=["rebuild", "prune"])
    ledger.add_argument("--days", metavar="N", type=int, help="prune runs that ended more than N days ago")

    memory = command("memory", "list, add or forget what is remembered about a repository", "--repo")
    memory.add_argument("action", nargs="?", choices=["list", "add", "forget"], default="list")
    memory.add_argument("text", metavar="TEXT_OR_ID", nargs="?", help="what to add, or which entry to forget")
    kinds = ["preference", "test_command", "module_path", "past_fix", "failure_pattern"]
    memory.add_argument("--kind", choices=kinds, default="preference", help="of the entry to add")

    command("doctor", "check the set-up, and say how to fix what is missing")
    command("up", "start the local stack and keep it running")
    command("down", "stop the local stack")
    serve = command("serve", "run services against your own NATS and Postgres, set by PATCHTRAIL_ variables")
    serve.add_argument("services", metavar="SERVICE", nargs="+", help="such as ledger-store, tester or gateway; or all")
    token = command("token", "list, add or revoke the named tokens of a shared gateway, as its operator")
    token.add_argument("action", nargs="?", choices=["list", "add", "revoke"], default="list")
    token.add_argument("name", metavar="NAME", nargs="?", help="whose token it is")
    token.add_argument("--read-only", action="store_true", help="the new token can see runs, and change nothing")
    completion = command("completion", "print a shell's completion script")
    completion.add_argument("shell", choices=["bash", "zsh", "tcsh"])
    return parser
