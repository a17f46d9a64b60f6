"""What is kept to carry a label from one post to its copies."""
