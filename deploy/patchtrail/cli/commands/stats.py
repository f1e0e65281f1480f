import argparse

from patchtrail.cli.connection import open_gateway
from patchtrail.cli.json_output import print_json
from patchtrail.cli.metric_line import figure_line, metric_line
from patchtrail.cli.repo_name import repo_name
from patchtrail_contracts.metrics import Stats


def run(arguments: argparse.Namespace) -> int:
    repo = repo_name(arguments.repo) if arguments.repo else None
    stats = open_gateway().get("/stats", Stats, repo=repo, days=arguments.days)
    if arguments.json:
        print_json(stats)
        return 0
    print(figure_line("Runs", f"{stats.runs:,}"))
    if stats.answered:
        print(figure_line("Answered, with no patch", f"{stats.answered:,}"))
    for metric in stats.metrics.values():
        print(metric_line(metric))
    return 0
