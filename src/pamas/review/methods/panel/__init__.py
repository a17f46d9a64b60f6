"""The language-model half of AMPEND-LS: personas who question the evidence on a post."""
