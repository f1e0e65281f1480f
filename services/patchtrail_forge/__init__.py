"""Forges behind one port, and the text of a pull request."""
