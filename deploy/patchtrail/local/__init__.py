"""The local stack: one background process per home, with its servers and every service."""
