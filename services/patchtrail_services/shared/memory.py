from patchtrail_ledger.memory import entries

__all__ = ["entries"]
