"""How a student is trained."""

from msgspec import Struct

from pamas.review.student.reading import Form


class Recipe(Struct, frozen=True):
    form: Form = "post"
    # A name on the Hugging Face hub, or a folder.
    model: str = "distilbert/distilroberta-base"
    epochs: int = 2
    # A small archive is gone through more often, until it has had this many.
    min_steps: int = 60
    rate: float = 1e-4
    post_tokens: int = 128
    batch: int = 32
    seed: int = 0
