"""A project's own lint, format and type checks: finding them, and reading what they say."""
