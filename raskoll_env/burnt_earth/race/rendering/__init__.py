"""The race as text and SVG, and the controls of the play page."""
