import pytest
from msgspec.structs import replace

from pamas.review.distillation.examples import Archived, Review
from pamas.review.distillation.run import distill
from pamas.review.student import Recipe
from tests.cli.conftest import pamas  # noqa: F401
from tests.review.student import tiny


@pytest.fixture(scope="session")
def recipe(tmp_path_factory):
    import torch

    torch.set_num_threads(1)
    model = tiny.save_model(tmp_path_factory.mktemp("tiny"))
    return Recipe(model=str(model), min_steps=200, rate=0.005)


@pytest.fixture(scope="session")
def trained(recipe, tmp_path_factory):
    """The outcome for the post form, on 500 human labels and 200 reviews, and what was said."""
    archive, said = tiny.labelled(700), []
    archive[500:] = [
        replace(each, deceptive=None, review=Review("debate/x/m", each.deceptive))
        for each in archive[500:]
    ]
    archive[:500] = [Archived(each.post, each.deceptive, flagged=False) for each in archive[:500]]
    return distill(archive, tmp_path_factory.mktemp("out"), recipe, "auto", said.append), said
