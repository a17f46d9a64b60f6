"""What is measured about a post, and what is remembered between posts."""
