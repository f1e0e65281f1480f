"""The challenger's part of a printed report."""

from patchtrail_contracts.report import RunReport


def finding_facts(report: RunReport) -> list[tuple[str, str]]:
    """Labelled rows. With no finding, they say only what was tried."""
    facts = []
    for finding in report.findings:
        facts.append(("finding", f"{finding.kind} at {finding.path}:{finding.line}: {finding.summary}"))
        rows = {"asked": finding.quote, "input": finding.command, "before": finding.before, "now": finding.after}
        rows["test"] = f"in {finding.test_path}:\n{finding.test}" if finding.test_path else ""
        facts += [(f" {label}", text.rstrip()) for label, text in rows.items() if text]
    return [("tried", report.tried)] if report.tried and not facts else facts
