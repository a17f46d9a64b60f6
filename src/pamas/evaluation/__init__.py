"""Measures detection on labelled posts, with every verdict given before its label is known."""
