"""Reads issues and repositories from a forge, and tracks which runs belong to each issue."""
