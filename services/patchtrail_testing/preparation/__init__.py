"""Finds, tries and remembers the environment that a project's tests run in."""
