"""Patchtrail for other coding agents: an MCP server, and a hook for when one stops. Both run the ordinary commands."""
