"""Code generated from the .proto files beside it, by `.ci/generate`."""
