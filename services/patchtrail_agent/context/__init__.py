"""Builds what a model is told."""
