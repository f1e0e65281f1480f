"""The phrases, escaping and checkable claims of a pull request's text."""
