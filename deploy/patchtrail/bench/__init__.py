"""Many issues in one go: reading the rows, running each, and keeping what came of it."""
