"""One package for each service: its `handler.py`, its `prompt.md`, and what it alone uses."""
