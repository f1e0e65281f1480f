"""Talks to model servers. `port.py` is the way in, and the only part that is quick to import."""
