"""Evidence: retrieval, debunks, students, and the panel on a real model server."""
