"""What the writer of a pull request's text and those who check it must agree on."""
