"""Finds what has been published about a claim, and how far each document can be relied on."""
