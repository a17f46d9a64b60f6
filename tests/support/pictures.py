"""Generated pictures, and the crowds that posts of them form. The benchmark uses it too."""

from io import BytesIO

import numpy as np
from PIL import Image

from pamas.engine.messages import ListCampaigns


def scene(seed, size=(640, 480)):
    """Patches of colour at several scales, as a photograph has."""
    random = np.random.default_rng(seed)
    grids = [Image.fromarray(random.integers(0, 256, (n, n, 3), np.uint8)) for n in (6, 24)]
    return Image.blend(*(each.resize(size, Image.Resampling.BICUBIC) for each in grids), 0.6)


def saved(picture, kind="PNG", **options):
    file = BytesIO()
    picture.save(file, kind, **{"compress_level": 1} | options)
    return file.getvalue()


def copies(picture):
    """Files, by how each differs from the picture."""
    x, y = picture.width // 20, picture.height // 20
    return {
        "jpeg-40": saved(picture, "JPEG", quality=40),
        "halved": saved(picture.resize((picture.width // 2, picture.height // 2))),
        "cropped": saved(picture.crop((x, y, picture.width - x, picture.height - y))),
    }


def crowds_of(engine):
    """The ids of each crowd's posts, sorted."""
    names = [each["campaign_id"] for each in engine.campaigns(with_crowds=True, most=1000)]
    replies = [engine.ask([ListCampaigns(0, "", name, True, 1000)]) for name in names]
    return sorted(sorted(each["campaigns"][0]["examples"]) for each in replies)
