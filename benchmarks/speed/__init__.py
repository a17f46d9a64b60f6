"""This product beside its Python peers, on one feed and one broker."""
