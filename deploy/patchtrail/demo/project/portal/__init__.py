"""A small customer portal."""
