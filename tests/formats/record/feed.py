"""The posts that the recordings are made from."""

from random import Random

import msgspec
from msgspec.structs import replace

from tests.support.campaigns import DAY, FILLER
from tests.support.feeds import shop

# A post that is dated after the machine's clock would count as undated.
_EARLIER = 3 * 365 * DAY


def rows(count, seed=0):
    return [(_earlier(post), label) for post, label in shop(count, seed)]


def probes(posts):
    """Ordinary posts that copy no other: each keeps a few words, and is given many of its own."""
    random, words, made = Random(0), FILLER.split(), []
    for number, post in enumerate(posts):
        ending = " ".join(post.text.split()[-4:])
        text = f"{' '.join(random.sample(words, 9)).capitalize()}. {ending}"
        made.append(replace(post, id=f"probe-{number}", text=text))
    return plain(made)


def plain(events):
    return msgspec.json.decode(msgspec.json.encode(events))


def _earlier(post):
    author = replace(post.author, created_at=post.author.created_at - _EARLIER)
    return replace(post, created_at=post.created_at - _EARLIER, author=author)
