"""Follows calls and imports between files."""
