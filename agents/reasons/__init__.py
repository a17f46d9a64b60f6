"""Puts the evidence behind a verdict into words."""
