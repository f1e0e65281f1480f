"""The ways to run Patchtrail: the command line, the local stack and `serve`."""

#: The import packages of this distribution.
PACKAGES = (
    "patchtrail",
    "patchtrail_gateway",
    "patchtrail_services",
    "patchtrail_agent",
    "patchtrail_forge",
    "patchtrail_testing",
    "patchtrail_code",
    "patchtrail_runtime",
    "patchtrail_sandbox",
    "patchtrail_workspace",
    "patchtrail_ledger",
    "patchtrail_contracts",
)
