"""What the parts of Patchtrail say to each other. Values and pure functions only: no I/O."""
