"""Validation of arguments and typed data, and the error messages that it raises. The lowest layer of `core`."""
