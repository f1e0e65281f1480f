"""Formats the lines of `stats` and `bench`."""

from patchtrail_contracts.metrics import Metric


def metric_line(metric: Metric) -> str:
    if metric.value is None and metric.whole:
        value, basis = f"≥ ${metric.part / metric.whole:,.2f}", metric.note
    elif metric.value is None:
        value, basis = "no data", metric.note
    elif metric.unit == "usd":
        value, basis = f"${metric.value:,.2f}", f"${metric.part:,.2f} for {metric.whole:,}"
    else:
        value, basis = f"{metric.value:.1%}", f"{metric.part:,.0f} of {metric.whole:,}"
    return figure_line(metric.title, value, basis or "")


def figure_line(title: str, value: str, basis: str = "") -> str:
    return f"{title:<27}{value:>8}  {basis}".rstrip()
