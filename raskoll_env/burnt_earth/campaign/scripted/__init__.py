"""The campaign's scripted bot."""
