"""Detection on the labelled sets, with the default settings. docs/benchmarks.md has the method."""
