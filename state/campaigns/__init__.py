"""What is kept and measured to find groups of posts: sketches, their index, and crowds."""
