"""Builds and stores the index of a tree's files."""
