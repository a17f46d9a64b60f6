"""A model's versions: how they are stored, converted and described."""
