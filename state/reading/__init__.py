"""The one reading of a post: what it says without its disguises, and where it sends people."""
