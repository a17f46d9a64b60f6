"""Review of uncertain posts by language models."""
