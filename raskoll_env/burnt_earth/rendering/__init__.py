"""SVG components, text and UI controls that the race, Skirmish and the campaign share."""
