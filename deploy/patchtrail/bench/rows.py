"""Reads a file of issues. A row keeps only the fields named here, so a data set's answers go no further."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

import msgspec

from patchtrail_contracts.base import Value, digest
from patchtrail_contracts.errors import BadInput
from patchtrail_forge.addresses import REVISION, is_url, plain_url
from patchtrail_gateway.input_files import read_text

MAX_BYTES = 512 * 2**20
_OTHER_NAMES = {"test_command": "test", "setup_command": "setup"}
_TRIMMED = ("instance_id", "repo", "base_commit")
_PROJECT = re.compile(r"\w[\w.-]*/[\w.-]+")
_NEXT = re.compile(r"\S")


class Row(Value):
    #: This becomes the name of a folder.
    instance_id: Annotated[str, msgspec.Meta(pattern=r"^\w[\w.+@-]*$", max_length=200)]
    repo: Annotated[str, msgspec.Meta(pattern=r"^[^\0]+$", max_length=600)]
    base_commit: Annotated[str, msgspec.Meta(pattern=REVISION)]
    problem_statement: str
    test: str | None = None
    setup: str | None = None

    @property
    def fingerprint(self) -> str:
        return digest(msgspec.json.encode(self))

    def place(self, folder: Path, forge_url: str) -> str:
        """A URL or a path. `owner/name` is on the forge, unless the rows' `folder` holds a folder of that name."""
        if is_url(self.repo):
            return plain_url(self.repo)
        if _PROJECT.fullmatch(self.repo) and not (folder / self.repo).is_dir():
            return f"{forge_url}/{self.repo}"
        return str(folder / Path(self.repo).expanduser())


def read_rows(source: str) -> list[Row]:
    """Every row is checked before any is paid for."""
    rows: dict[str, Row] = {}
    for number, fields in enumerate(_values(read_text(source, "file of rows", MAX_BYTES), source), 1):
        try:
            row = msgspec.convert(_tidied(fields), Row)
            msgspec.json.encode(row)
        except (msgspec.ValidationError, UnicodeEncodeError) as error:
            raise BadInput(
                f"Row {number} of {source} is wrong ({error}); "
                "a row has instance_id, repo, base_commit and problem_statement."
            ) from None
        if rows.setdefault(row.instance_id, row) is not row:
            raise BadInput(f"Row {number} of {source} repeats the instance_id {row.instance_id}; give each its own.")
    if not rows:
        raise BadInput(f"{source} has no rows; give JSON lines or a JSON array.")
    return list(rows.values())


def _values(text: str, source: str) -> Iterator[object]:
    """JSON lines, an array, or objects that each take several lines."""
    decoder, end = json.JSONDecoder(), 0
    while start := _NEXT.search(text, end):
        try:
            value, end = decoder.raw_decode(text, start.start())
        except (ValueError, RecursionError) as error:
            raise BadInput(f"{source} is not JSON lines or a JSON array ({error}); correct it there.") from None
        yield from value if isinstance(value, list) else [value]


def _tidied(fields: object) -> object:
    if not isinstance(fields, dict):
        return fields
    tidy = {_OTHER_NAMES.get(name, name): value for name, value in fields.items() if value not in (None, "")}
    return tidy | {name: str(tidy[name]).strip() for name in _TRIMMED if type(tidy.get(name)) in (str, int)}
