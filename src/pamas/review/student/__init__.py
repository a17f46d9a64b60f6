"""A small model, distilled from reviews and labels, as it is served."""
