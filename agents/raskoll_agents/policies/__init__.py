"""Trained policies that run on NumPy alone, and the files that store them."""
