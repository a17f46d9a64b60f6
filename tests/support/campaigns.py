"""Plants campaigns and harmless crowds in a feed. The benchmark uses it too."""

import re
from random import Random

from pamas import Account, Post

HOUR, DAY = 3600, 86_400
CLAIM = "Leaked files prove city council poisoned our drinking water and paid doctors to keep quiet"
FILLER = """garden window yellow travel simple market river evening little paper morning friend
    really maybe today again people think better world music coffee winter summer street"""

_LOOKALIKES = str.maketrans("aeopc", "аеорс")
_IDEOGRAPHS = re.compile("([\u4e00-\u9fff]{1,2})")


def reworded(text, random, words=None, share=0.2):
    """About that share of the words is replaced. In Chinese, a word is two characters."""
    if len(_IDEOGRAPHS.findall(text)) > len(text.split()):

        def other(found):
            changed = "".join(chr(random.randrange(0x4E00, 0x9FA5)) for _ in found[0])
            return changed if random.random() < share else found[0]

        return _IDEOGRAPHS.sub(other, text)
    words = words or FILLER.split()
    return " ".join(random.choice(words) if random.random() < share else x for x in text.split())


def disguised(text, random):
    tricks = [
        str.upper,
        lambda x: x.translate(_LOOKALIKES),
        lambda x: x.replace("e", "e\u200b"),
        lambda x: x.replace(" ", " 🔥 ", 2),
        lambda x: f"@user{random.randrange(10**6)} {x}",
        lambda x: f"{x} https://t.co/{random.randrange(16**8):x}",
    ]
    for trick in tricks:
        text = trick(text) if random.random() < 0.2 else text
    return text


def account(random, time, is_fresh, fresh_days=14):
    days = random.uniform(0, fresh_days) if is_fresh else random.uniform(60, 3000)
    followers = round(random.lognormvariate(2 if is_fresh else 5, 1.3))
    return Account(time - days * DAY, followers, round(random.lognormvariate(5, 1)))


def group(name, texts, random, start=0.0, hours=2.0, fresh=1.0, fresh_days=14, **fields):
    """One post for each text, by as many accounts, at random times. `fresh` is their share."""
    times = sorted(start + random.uniform(0, hours * HOUR) for _ in texts)
    return [
        Post(
            f"{name}-{n}",
            f"{name}-author-{n}",
            created_at=time,
            text=text,
            author=account(random, time, random.random() < fresh, fresh_days),
            **{key: value(n) if callable(value) else value for key, value in fields.items()},
        )
        for n, (text, time) in enumerate(zip(texts, times, strict=True))
    ]


def campaign(name="plot", claim=CLAIM, size=50, seed=0, **options):
    random = Random(seed)
    texts = [disguised(reworded(claim, random), random) for _ in range(size)]
    return group(name, texts, random, **options)


def close_campaign():
    """Copies that differ by one word, so that all are found in whatever order Kafka brings them."""
    random = Random(0)
    return group("plot", [disguised(f"{CLAIM} memo{n}", random) for n in range(50)], random)


def chatter(size, seed=0, **options):
    """Posts that are like no other."""
    random = Random(seed)
    texts = [" ".join(f"{random.randrange(26**4):x}w" for _ in range(9)) for _ in range(size)]
    return group(f"chat{seed}", texts, random, **{"fresh": 0.03} | options)


def by_time(*groups):
    return sorted((post for each in groups for post in each), key=lambda post: post.created_at)


def standing(verdicts):
    """Each post's highest revision."""
    return {each["post_id"]: each for each in sorted(verdicts, key=lambda x: x["revision"])}


def flagged(verdicts, prefix=""):
    pairs = standing(verdicts).items()
    return {name for name, each in pairs if each["action"] == "flag" and name.startswith(prefix)}
