"""Offline datasets in Minari's format. `making.write_dataset` writes them, and needs the `data` extra."""
