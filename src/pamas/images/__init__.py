"""Fetches and hashes the images of posts, so that campaigns can be tied by them."""
