"""Prints the output of `--json`."""

import sys

import msgspec


def print_json(value: object) -> None:
    # GitHub's runner obeys `##[` anywhere in a job's output. The escape leaves the JSON's value as it is.
    sys.stdout.buffer.write(msgspec.json.encode(value).replace(b"##[", rb"##\u005b") + b"\n")
