"""Reads other systems' records and files as events."""
