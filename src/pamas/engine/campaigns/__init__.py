"""Finds groups of posts beside the verdicts' path, and tells the members of those it suspects."""
