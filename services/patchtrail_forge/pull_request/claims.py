"""The lines of a description that state facts of the record: how each is written, and how it is read back."""

import re
from typing import NamedTuple

from patchtrail_contracts.workspace import FileChange
from patchtrail_forge.pull_request.markdown import cell
from patchtrail_forge.pull_request.phrases import Phrases


class Claims(NamedTuple):
    #: Whole rows, as `file_row` and `proof_row` write them.
    files: set[str]
    proofs: set[str]
    #: How many tests ran and how many broke, each time that it is said.
    counts: set[tuple[int, int]]


def file_row(change: FileChange, words: Phrases) -> str:
    verb = words.deleted if not change.after else words.edited if change.before else words.added
    return f"| {cell(change.path)} | {verb} |"


def proof_row(test: str, words: Phrases) -> str:
    return f"| {cell(test)} | {words.red_then_green} |"


def read_claims(body: str, words: Phrases) -> Claims:
    def rows(*endings: str) -> set[str]:
        return set(re.findall(rf"(?m)^\| `.*` \| (?:{'|'.join(map(re.escape, endings))}) \|$", body))

    counted = re.sub(r"\\\{\w+\\\}", r"(\\d+)", re.escape(words.ran))
    counts = {(int(ran), int(broken)) for ran, broken in re.findall(rf"(?m)^- {counted}", body)}
    return Claims(rows(words.added, words.edited, words.deleted), rows(words.red_then_green), counts)
