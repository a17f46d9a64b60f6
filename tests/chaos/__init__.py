"""Abuses real workers, and checks that nothing is lost or counted twice. Run by `make chaos`."""
