import argparse
import sys
from collections import Counter
from collections.abc import Sequence
from multiprocessing.pool import ThreadPool
from pathlib import Path

from patchtrail.bench.results import Outcome, Results
from patchtrail.bench.rows import Row, read_rows
from patchtrail.cli.bench_runner import Runner
from patchtrail.cli.connection import open_gateway
from patchtrail.cli.json_output import print_json
from patchtrail.cli.metric_line import figure_line, metric_line
from patchtrail.cli.run_report import EXIT_STATUSES
from patchtrail.cli.start_run import chosen_settings, credentials
from patchtrail.cli.terminal import plain
from patchtrail_contracts.errors import BadInput
from patchtrail_contracts.metrics import Stats

_INTERRUPTED = (
    "No more rows will start. Runs under way go on in the services; `patchtrail down` pauses local ones. "
    "The same command takes up the rest."
)


def run(arguments: argparse.Namespace) -> int:
    rows = read_rows(arguments.rows)
    results = Results(
        Path(arguments.out or f"{'rows' if arguments.rows == '-' else Path(arguments.rows).stem}-results")
    )
    runner = _runner(arguments, results)
    with results.locked():
        for earlier in (results.read(row.instance_id) for row in rows):
            if earlier and earlier.is_measured and earlier.model != runner.model:
                raise BadInput(f"{results.folder} holds results of {earlier.model}; give this model another --out.")
        open_gateway()
        finished = _run_all(runner, rows[: arguments.limit], arguments.jobs)
        known = [(row, results.read(row.instance_id)) for row in rows]
        outcomes = [one for row, one in known if one and one.row == row.fingerprint]
        results.write_predictions([one for one in outcomes if one.status != "running"])
        _summarise(results, outcomes, arguments)
    if not finished:
        return EXIT_STATUSES["cancelled"]
    return 0 if all(one.is_measured and one.status != "interrupted" for one in outcomes) else 1


def _runner(arguments: argparse.Namespace, results: Results) -> Runner:
    settings = chosen_settings(test=arguments.test, setup=arguments.setup, budget_usd=arguments.budget)
    given = credentials(for_a_forge=True)
    model = f"patchtrail/{given['model'].name}" if given else "patchtrail"
    return Runner(results, Path(arguments.rows).absolute().parent, model, settings, given, arguments.retry)


def _run_all(runner: Runner, rows: Sequence[Row], jobs: int) -> bool:
    """False after Ctrl-C. Unlike an executor's, this pool's threads do not hold up the exit."""
    try:
        with ThreadPool(min(jobs, len(rows))) as pool:
            for number, outcome in enumerate(pool.imap_unordered(runner.run_row, rows), 1):
                line = f"{number}/{len(rows)}  {outcome.instance_id}  {outcome.status}  {outcome.run_id or ''}"
                print(plain(f"{line.rstrip()}  {outcome.reason or ''}".rstrip()), file=sys.stderr, flush=True)
    except KeyboardInterrupt:
        print(_INTERRUPTED, file=sys.stderr)
        return False
    return True


def _summarise(results: Results, outcomes: Sequence[Outcome], arguments: argparse.Namespace) -> None:
    stats = open_gateway().send("POST", "/stats", Stats, {"runs": [one.run_id for one in outcomes if one.run_id]})
    spent = [one.usage for one in outcomes if one.usage]
    costs = [usage.cost_usd for usage in spent if usage.cost_usd is not None]
    cost = round(sum(costs), 6) if len(costs) == len(spent) else None
    calls = sum(usage.model_calls for usage in spent)
    statuses = Counter(one.status for one in outcomes)
    if arguments.json:
        shown = ("instance_id", "run_id", "status", "reason", "tries", "usage")
        rows = [{name: getattr(one, name) for name in shown} for one in outcomes]
        totals = {"statuses": statuses, "model_calls": calls, "cost_usd": cost, "metrics": stats.metrics}
        print_json({"predictions": str(results.predictions.absolute()), **totals, "rows": rows})
        return
    by_status = ", ".join(f"{count:,} {status}" for status, count in statuses.most_common())
    print(figure_line("Rows", f"{len(outcomes):,}", by_status))
    print(figure_line("Model calls", f"{calls:,}", "price unknown" if cost is None else f"${cost:,.2f}"))
    for metric in stats.metrics.values():
        print(metric_line(metric))
    print(f"Predictions are in {plain(str(results.predictions))}.")
