"""What is measured about a post: the catalogue of dimensions, and their values for a batch."""
