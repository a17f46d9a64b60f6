"""Each module makes one kind of recording, and asserts that it holds what the tests rely on."""
