"""The checks of `patchtrail doctor`."""
