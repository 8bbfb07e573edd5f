"""The report sections that apply to any game. A section is a top-level key of `report.json`."""
