"""Ranks the files and symbols that an issue is about."""
