"""The labels of a shard's runs: existing tests, the frozen reproduction, and the tests that a patch brings itself."""

BASE, PATCHED = "base", "patched"
FROZEN_ON_BASE, FROZEN = "reproduction-red", "reproduction-patched"
OWN_ON_BASE, OWN = "new-tests-base", "new-tests-patched"
#: The suite with every test, helper and fixture as the patch leaves it.
DELIVERED = f"{OWN}-in-suite"
#: The first run of each set of tests on the patch's code.
ON_THE_PATCH = (FROZEN, OWN, PATCHED, DELIVERED)
#: Each stands between a label and a number.
AGAIN, SEED, SHARD = "-again-", "-seed-", "-shard-"
#: Ends the label of a run in the checkout's own environment, where another was set up for the rest.
AS_INSTALLED = "-as-installed"


def is_on_the_patch(label: str) -> bool:
    return label.startswith(ON_THE_PATCH)
