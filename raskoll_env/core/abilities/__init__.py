"""Abilities as data: the vocabulary, schema, records and text that all games share."""
