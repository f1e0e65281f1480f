"""What services have in common: the worker runtime, the model loop, code intelligence and test runners."""
