"""The ledger-store service. Other parts reach it only through `patchtrail_ledger.client`."""
