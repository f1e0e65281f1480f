"""The challenger's findings as Markdown, for a review and for a pull request."""

from patchtrail_contracts.challenge import Challenge, Finding
from patchtrail_contracts.report import RunReport
from patchtrail_forge.pull_request.markdown import code, code_block, prose
from patchtrail_forge.pull_request.phrases import Phrases

#: Text up to this length stands in a line, and any other in a block.
_SHORT = 100


def review_text(report: RunReport, words: Phrases) -> str:
    """Each finding with its test, or else only what was tried. Empty if no challenge was finished."""
    if report.findings:
        return "\n\n".join(finding_text(finding, words) for finding in report.findings)
    return "" if report.tried is None else words.nothing_found.format(tried=prose(report.tried))


def shortfall(challenge: Challenge | None, words: Phrases) -> str:
    """Says so if no model tried to break the patch as it is delivered. Prose has nothing to break."""
    sentences = {"unfinished": words.challenge_unfinished, "no_rounds_left": words.challenge_spent}
    return sentences.get(challenge.attack, "") if challenge else words.challenge_off


def finding_text(finding: Finding, words: Phrases) -> str:
    heading = words.regression_at if finding.kind == "regression" else words.gap_at
    parts = [f"{heading.format(place=code(f'{finding.path}:{finding.line}'))} {prose(finding.summary)}"]
    parts.append(before_and_after(finding, words))
    if finding.test_path:
        title = words.test_to_copy.format(path=code(finding.test_path))
        parts += [f"<details><summary>{words.test_heading}</summary>", title, code_block(finding.test), "</details>"]
    return "\n\n".join(parts)


def before_and_after(finding: Finding, words: Phrases) -> str:
    """A list of the input and what it gives on each side."""
    rows = [f"- {words.asked_for.format(quote=prose(finding.quote))}"] if finding.quote else []
    for label, text in ((words.input, finding.command), (words.before, finding.before), (words.now, finding.after)):
        if len(text) <= _SHORT and text == " ".join(text.split()):
            rows.append(f"- {label} {code(text)}")
        else:
            rows += [f"- {label}", *(f"  {line}" for line in code_block(text).split("\n"))]
    return "\n".join(rows)
