"""The JSON form of a race position: its schema, loader and writer."""
