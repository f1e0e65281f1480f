"""The model loop, with its providers, its tools, its context and its edits."""
