"""`pamas distill`: from an archive to a student that has beaten what it replaces."""
