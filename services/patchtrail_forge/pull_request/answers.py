"""An answer as Markdown, for the issue's status comment and for `answer.md`."""

import re

from patchtrail_contracts.artifacts import IssueAnswer
from patchtrail_forge.pull_request.markdown import code, code_block, prose
from patchtrail_forge.pull_request.phrases import Phrases

_FENCED = re.compile(r"(?ms)^```[^\n]*\n(.*?)^```[ \t]*$")
_PARAGRAPH_END = re.compile(r"\n\s*\n|\n(?=\s*(?:[-*]|\d+\.) )")


def answer_text(answer: IssueAnswer, commit: str, words: Phrases) -> str:
    """The answer's paragraphs and code blocks stay so, and all its other markup stays text."""
    blocks = []
    for number, part in enumerate(_FENCED.split(answer.text)):
        blocks += [code_block(part)] if number % 2 else [prose(it, len(it)) for it in _PARAGRAPH_END.split(part)]
    places = ", ".join(code(f"{span.path}:{span.start}") for span in answer.evidence)
    blocks += [
        f"{words.quoted}\n\n> {prose(answer.quote)}" if answer.quote else "",
        words.fixed_by.format(commit=code(answer.fixed_by)) if answer.fixed_by else "",
        words.shown_by.format(commit=code(commit[:12])),
        code_block(answer.command),
        words.printed,
        code_block(answer.output),
        words.see.format(places=places),
    ]
    return "\n\n".join(filter(None, blocks))
