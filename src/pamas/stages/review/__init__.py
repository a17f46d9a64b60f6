"""The engine's side of review: what is asked, what waits, and what a finding does to a verdict."""
