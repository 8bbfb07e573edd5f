"""The types through which a game supplies its picture, text and controls."""
