"""The ways in: the REST API, webhooks and the web page."""
