"""Runs that start on a forge, and what the forge says of them afterwards."""
