"""The ways to run Patchtrail: the command line, the local stack and `serve`."""
