import argparse

from patchtrail.cli.connection import open_gateway
from patchtrail.cli.repo_name import repo_name
from patchtrail.cli.run_report import print_json
from patchtrail_contracts.metrics import Metric, Stats


def run(arguments: argparse.Namespace) -> int:
    repo = repo_name(arguments.repo) if arguments.repo else None
    stats = open_gateway().get("/stats", Stats, repo=repo, days=arguments.days)
    if arguments.json:
        print_json(stats)
        return 0
    print(f"{'Runs':<25}{stats.runs:>8,}")
    for metric in stats.metrics.values():
        print(metric_line(metric))
    return 0


def metric_line(metric: Metric) -> str:
    if metric.value is None:
        value, basis = "no data", metric.note
    elif metric.unit == "usd":
        value, basis = f"${metric.value:,.2f}", f"${metric.part:,.2f} for {metric.whole:,}"
    else:
        value, basis = f"{metric.value:.1%}", f"{metric.part:,.0f} of {metric.whole:,}"
    return f"{metric.title:<25}{value:>8}  {basis}"
