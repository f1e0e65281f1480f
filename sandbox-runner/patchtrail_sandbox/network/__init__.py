"""How a setup command reaches the package registries, and nothing else."""
