"""The labels of a shard's runs: existing tests, the frozen reproduction, and the tests that a patch brings itself."""

BASE, PATCHED = "base", "patched"
FROZEN_ON_BASE, FROZEN = "reproduction-red", "reproduction-patched"
OWN_ON_BASE, OWN = "new-tests-base", "new-tests-patched"
#: The suite with every test, helper and fixture as the patch leaves it.
DELIVERED = f"{OWN}-in-suite"
#: The few tests that use what the patch changes, which go before a long file's others.
NEAREST = "nearest-tests"
#: The files that the frozen tests are in, as the base has them.
OLD_FORM = "frozen-files-old-form"
#: The first run of each set of tests on the patch's code.
ON_THE_PATCH = (FROZEN, OWN, PATCHED, DELIVERED)
#: Each stands between a label and a number.
AGAIN, SEED, SHARD = "-again-", "-seed-", "-shard-"
#: Ends the label of a run in the checkout's own environment, where another was set up for the rest.
AS_INSTALLED = "-as-installed"
#: Each comes before a number: a run of repaired tests, and one of new tests on code that was broken on purpose.
IN_A_ROW, BROKEN = "in-a-row-", "broken-on-purpose-"


def is_on_the_patch(label: str) -> bool:
    return label.startswith(ON_THE_PATCH)
