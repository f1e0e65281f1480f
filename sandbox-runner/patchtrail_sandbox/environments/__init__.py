"""Where a command's toolchain and dependencies come from."""
