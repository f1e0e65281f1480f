"""Talks to model servers."""
