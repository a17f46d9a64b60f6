"""The programs to compare with. They run in an environment of their own, without pamas."""
