"""Carries a label to the near-identical copies of its post.

The trainer reports each label that it accepts (`accepted`). The campaign stage files it under its
text, sends that record to every partition and names the earlier posts that may be copies
(`register`). Each partition compares its own posts with those records (`matching`, `rules`).
"""
