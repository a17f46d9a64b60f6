"""The stage that owns each post. Each `on_` file says what one kind of news does to a post."""
