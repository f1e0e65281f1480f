"""The verdict on someone's change, as a forge shows it: a summary, and annotations on lines."""

from collections.abc import Iterator

import msgspec

from patchtrail_contracts.report import RunReport
from patchtrail_contracts.rule_names import allow_hint, flag_name
from patchtrail_contracts.text import first_few
from patchtrail_forge.port import Annotation
from patchtrail_forge.pull_request.markdown import code, prose

#: Of each list. GitHub drops a summary of over 1 MiB.
_MOST_ITEMS = 50


def annotations(report: RunReport) -> Iterator[Annotation]:
    if report.failure:
        title = "Patchtrail refused the patch" if report.is_refusal else "Patchtrail gave no verdict"
        yield Annotation("error", title, report.failure.reason)
    for test in report.tests.broken[:_MOST_ITEMS] if report.tests else ():
        file, has_file, _ = test.partition("::")
        yield Annotation("error", "Broken test", f"The patch breaks {test}.", file if has_file else None)
    for finding in report.findings:
        message = f"{finding.summary}\n\n$ {finding.command}\nBefore: {finding.before}\nNow: {finding.after}"
        yield Annotation("error", finding.kind.title(), message, finding.path, finding.line)
    yield from _of_rules_and_linters(report)


def summary(report: RunReport) -> str:
    outcomes = {"completed": "passed", "failed": "refused" if report.is_refusal else "no verdict"}
    outcome = outcomes.get(report.task.status, report.task.status)
    lines = [f"## Patchtrail: {outcome}", "", prose(report.title or ""), ""]
    lines += [prose(report.failure.reason), ""] if report.failure else []
    lines += ["| gate | result | evidence |", "| --- | --- | --- |"]
    for name, gate in report.gates.items():
        evidence = prose(gate.evidence).replace(r"\|", "|").replace("|", r"\|")
        lines.append(f"| {name} | {gate.result} | {evidence} |")
    lists = {"Allowed by a person": list(map(code, report.allowed))}
    for kind, tests in msgspec.structs.asdict(report.tests).items() if report.tests else ():
        if kind != "ran" and isinstance(tests, tuple):
            lists[f"Tests: {kind.replace('_', ' ')}"] = [code(str(test)) for test in tests]
    lists["The project's own checks"] = [prose(str(result)) for result in report.lint]
    lists["Findings"] = [
        f"{code(f'{each.path}:{each.line}' if each.line else each.path) + ' ' if each.path else ''}"
        f"{code(each.title)} {prose(each.message)}"
        for each in _of_rules_and_linters(report)
        if each.path or each.level == "error"
    ]
    for heading, items in lists.items():
        if items:
            lines += ["", f"### {heading}", "", *(f"- {item}" for item in first_few(items, _MOST_ITEMS))]
    return "\n".join([*lines, "", ""])


def _of_rules_and_linters(report: RunReport) -> Iterator[Annotation]:
    for result in report.lint:
        if result.not_run:
            yield Annotation("warning", result.name, str(result))
        for each in result.new[:_MOST_ITEMS]:
            level = "notice" if "lint" in report.allowed else "error"
            yield Annotation(level, result.name, each.message, each.path, each.line)
    for remark in [each for each in report.remarks if each.source != "lint"][:_MOST_ITEMS]:
        message = f"{remark.message} {allow_hint(remark.source)}" if remark.blocking else remark.message
        level = "error" if remark.blocking else "notice"
        yield Annotation(level, flag_name(remark.source), message, remark.path, remark.line)
