"""The campaign's picture, text and UI controls."""
