"""Rendering that all games share: SVG primitives, text, panels, rasterization and the window."""
