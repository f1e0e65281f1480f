"""Prints the output of `--json`."""

import sys

import msgspec


def print_json(value: object) -> None:
    sys.stdout.buffer.write(msgspec.json.encode(value) + b"\n")
