"""Builds checkouts from the ledger and runs commands on them in a sandbox."""
