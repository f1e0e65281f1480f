"""One adapter of the forge port for each kind of forge."""
