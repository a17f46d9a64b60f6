"""How many photos are in one crowd with their altered copies: python -m benchmarks.images DIR"""

import sys
import time
from collections import Counter
from pathlib import Path
from tempfile import TemporaryDirectory

from PIL import Image

from benchmarks.data import machine
from pamas import ImageHasher, Post, Replay, Settings
from pamas.engine.campaigns.ring import FEWEST_AUTHORS
from tests.support.pictures import copies, crowds_of


def posts_of(photos: list[Path], folder: Path) -> list[Post]:
    """Enough accounts post each photo to make a crowd, and one more posts each copy."""
    posts = []
    for number, photo in enumerate(photos):
        files = {"original": photo.read_bytes()} | copies(Image.open(photo).convert("RGB"))
        for kind, data in files.items():
            (folder / (name := f"{number} {kind}")).write_bytes(data)
            times = FEWEST_AUTHORS if kind == "original" else 1
            posts += [Post(f"{name} {n}", f"{name} {n}", images=(name,)) for n in range(times)]
    return posts


def main(source: Path) -> None:
    photos = sorted(source.iterdir())
    with TemporaryDirectory() as folder:
        posts, settings = posts_of(photos, Path(folder)), Settings(images={"folder": folder})
        with ImageHasher(settings) as hasher, Replay(settings) as engine:
            started = time.process_time()
            hashed = hasher.add_hashes(posts)
            each = (time.process_time() - started) / len({post.images for post in posts})
            list(engine.run(hashed))
            crowds = [{tuple(x.split()[:2]) for x in crowd} for crowd in crowds_of(engine)]
    found = Counter(kind for crowd in crowds for n, kind in crowd if (n, "original") in crowd)
    wanted = ("original", "jpeg-40", "halved")
    both = sum(
        any(all((str(n), kind) in crowd for kind in wanted) for crowd in crowds)
        for n in range(len(photos))
    )
    print(f"{len(photos)} photos, {len(crowds)} crowds; {machine()}")
    for kind in (*wanted, "cropped"):
        print(f"  {kind:10} {found[kind]}")
    print(f"  with both the JPEG and the halved copy: {both}")
    for crowd in crowds:
        if len(numbers := {int(n) for n, _ in crowd}) > 1:
            print(f"  in one crowd: {', '.join(photos[n].name for n in sorted(numbers))}")
    print(f"  {dict(hasher.counts)}; {1000 * each:.0f} ms of CPU a file")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
