"""Puts a description's sections where the repository's pull request template asks for them."""

import re
from collections.abc import Sequence

from patchtrail_forge.pull_request.markdown import CLOSING_KEYWORD, without_closing_keywords
from patchtrail_forge.pull_request.phrases import languages
from patchtrail_runtime.job import Job
from patchtrail_services.pr_builder.description import Section, Topic

LONGEST_TEMPLATE = 20_000
_TEMPLATE = re.compile(r"(\.github/|\.gitea/|docs/)?pull_request_template(\.md|\.txt)?", re.IGNORECASE)
_FENCE_OR_HEADING = re.compile(r"(?ms)^(```|~~~).*?^\1|^(?P<heading>#{1,6} [^\n]*|\*\*[^\n]+\*\*:? *)$")
#: By topic, the words of a heading that asks for it. Each language adds its own.
_HEADINGS = {
    "summary": "descri|summary|overview|what",
    "cause": "cause|why|motivation|problem|context|background",
    "change": "changes|solution|implement",
    "proof": r"\btest|verif|validat",
    "risks": "risk|impact|notes",
    "issue": "issue|ticket",
    "not_for_prose": "checklist|types? of|kind of",
}
#: A line that waits for an issue's number, such as `Closes #`, `Fixes: #<number>` or `- [ ] This resolves #123`.
_CLOSING_PLACEHOLDER = re.compile(
    rf"(?im)^(?:[^\w\n]{{0,12}}(?:\w+ ){{0,3}}{CLOSING_KEYWORD}(?: issue)?[:* \t]*#.*"
    rf"|[-* ]*{CLOSING_KEYWORD}[:* \t]*)$\n?"
)


async def read_template(job: Job) -> str:
    """The base's template, so that a patch cannot write its own description."""
    base = job.run.workspace.base
    entries = await job.trees.entries(base.tree)
    paths = [path for path, entry in entries.items() if _TEMPLATE.fullmatch(path) and entry.is_file]
    file = await job.trees.read(base, min(paths)) if paths else None
    return file.content.decode("utf-8-sig", "replace") if file and len(file.content) <= LONGEST_TEMPLATE else ""


def lay_out(sections: Sequence[Section], template: str) -> str:
    parts = _parts(_blank(template))
    headings = [heading for heading, _ in parts]
    places = {section.topic: _place(section.topic, headings) for section in sections}
    # Cause and change are one account, which is parted only where the template asks for each.
    account: list[Topic] = [topic for topic in ("cause", "change") if topic in places]
    asked = [place for topic in account if (place := places[topic]) is not None]
    if len(asked) == 1:
        places |= dict.fromkeys(account, asked[0])
    # With nothing to fill in, the template follows the description, and only the record follows that.
    first_placed = next(
        (number for number, it in enumerate(sections) if places[it.topic] is not None or it.topic == "record"),
        len(sections),
    )
    blocks = [_headed(section) for section in sections[:first_placed]]
    for number, (heading, text) in enumerate(parts):
        filled = [section.text for section in sections if places[section.topic] == number]
        rest = _CLOSING_PLACEHOLDER.sub("", text)
        if filled or rest.strip() or rest == text:
            blocks += [
                without_closing_keywords(heading),
                *filled,
                without_closing_keywords(re.sub(r"\n{3,}", "\n\n", rest)),
            ]
    blocks += [_headed(section) for section in sections[first_placed:] if places[section.topic] is None]
    return "\n\n".join(block.strip() for block in blocks if block.strip()) + "\n"


def _blank(template: str) -> str:
    """Without its instructions, and with no box ticked: a box is a claim, and the record proves none of them."""
    text = re.sub(r"(?s)\A---\n.*?\n---\n|<!--.*?(?:-->|\Z)", "", template.replace("\r\n", "\n"))
    return re.sub(r"(?m)^([ \t>]*(?:[-*+]|\d+[.)]) +)\[[xX]\]", r"\1[ ]", text)


def _parts(template: str) -> list[tuple[str, str]]:
    """Each heading with the text under it. The first part has no heading."""
    headings = [found for found in _FENCE_OR_HEADING.finditer(template) if found["heading"]]
    starts, ends = [0, *(found.end() for found in headings)], [*(found.start() for found in headings), len(template)]
    names = ["", *(found[0] for found in headings)]
    return [(name, template[start:end]) for name, start, end in zip(names, starts, ends, strict=True)]


def _place(topic: Topic, headings: Sequence[str]) -> int | None:
    fitting = (
        number
        for wanted in ((topic, "summary") if topic in ("cause", "change") else (topic,))
        for number, heading in enumerate(headings)
        if _is_about(wanted, heading) and not _is_about("not_for_prose", heading)
    )
    return next(fitting, None)


def _is_about(topic: str, heading: str) -> bool:
    tables = (_HEADINGS, *(language.template_headings for language in languages().values()))
    return any(re.search(table[topic], heading, re.IGNORECASE) for table in tables if topic in table)


def _headed(section: Section) -> str:
    return f"## {section.heading}\n\n{section.text}" if section.heading else section.text
