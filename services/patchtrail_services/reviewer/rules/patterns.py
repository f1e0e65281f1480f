"""Rules that are a table of patterns."""

from collections.abc import Iterable
from typing import NamedTuple

from patchtrail_services.reviewer.change import Change, EditedFile, Finding, Findings, Form, Weight


class PatternRule(NamedTuple):
    #: Completes "Line 12 ...".
    does: str
    pattern: str
    #: `skeleton` for a pattern that means nothing inside a string.
    form: Form = "skeleton"
    weight: Weight = Weight.BLOCK


def signs_in(change: Change, files: Iterable[EditedFile], signs: Iterable[PatternRule]) -> Findings:
    signs = tuple(signs)
    for file in files:
        for sign in signs:
            if line := change.introduced(file, sign.pattern, sign.form):
                weight = change.if_not_called_for if sign.weight is Weight.ASK else sign.weight
                yield Finding(weight, f"Line {line} {sign.does}.", file.path)
