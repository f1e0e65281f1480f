"""Under GitHub Actions, a verdict also becomes the job's summary and annotations on the changed lines."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from patchtrail.cli.terminal import plain
from patchtrail_contracts.errors import BadInput
from patchtrail_contracts.report import RunReport
from patchtrail_forge.port import Annotation
from patchtrail_forge.pull_request.verdict import annotations, summary

_ESCAPES = str.maketrans({"%": "%25", "\r": "%0D", "\n": "%0A"})
_PROPERTY_ESCAPES = str.maketrans({":": "%3A", ",": "%2C"})


def publish(report: RunReport) -> None:
    if not _in_actions():
        return
    found = list(annotations(report))
    # The runner reads commands on both streams, and standard output may be JSON.
    print("".join(f"{_command(annotation)}\n" for annotation in found), end="", file=sys.stderr)
    if path := os.environ.get("GITHUB_STEP_SUMMARY"):
        try:
            with open(path, "a", encoding="utf-8") as file:
                file.write(summary(report) + _challenge(report))
        except OSError as error:
            print(f"The job summary cannot be written to {path} ({error.strerror}).", file=sys.stderr)


@contextmanager
def annotating_bad_input() -> Iterator[None]:
    try:
        yield
    except BadInput as error:
        if _in_actions():
            print(_command(Annotation("error", "Patchtrail gave no verdict", str(error))), file=sys.stderr)
        raise


def _challenge(report: RunReport) -> str:
    # These are slow to import.
    from patchtrail_forge.pull_request.findings import review_text
    from patchtrail_forge.pull_request.phrases import Phrases

    return f"{review_text(report, Phrases())}\n"


def _command(annotation: Annotation) -> str:
    given = {"title": annotation.title, "file": annotation.path, "line": annotation.line}
    properties = (f"{key}={_data(str(value)).translate(_PROPERTY_ESCAPES)}" for key, value in given.items() if value)
    return f"::{annotation.level} {','.join(properties)}::{_data(annotation.message)}"


def _data(text: str) -> str:
    return plain(text).translate(_ESCAPES)


def _in_actions() -> bool:
    return os.environ.get("GITHUB_ACTIONS") == "true"
