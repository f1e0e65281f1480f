"""Reads a file that the user names, or standard input, up to a size limit."""

import os
import sys
from pathlib import Path

from patchtrail_contracts.errors import BadInput


def read_bytes(source: str, what: str, limit: int) -> bytes:
    try:
        with open(sys.stdin.fileno(), "rb", closefd=False) if source == "-" else Path(source).open("rb") as file:
            too_large = os.fstat(file.fileno()).st_size > limit
            content = b"" if too_large else file.read(limit + 1)
    except OSError as error:
        raise BadInput(f"Cannot read the {what} {source} ({error.strerror}); check the path.") from None
    if too_large or len(content) > limit:
        raise BadInput(f"The {what} {source} is larger than {limit} bytes; make it smaller.")
    return content


def read_text(source: str, what: str, limit: int) -> str:
    try:
        return read_bytes(source, what, limit).decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise BadInput(f"The {what} {source} is not UTF-8 (at byte {error.start}); save it as UTF-8.") from None
