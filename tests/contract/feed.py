"""Makes the golden feed. It is dated in the past, so that no post is ever ahead of the clock."""

from random import Random

START, HOUR, DAY = 1_700_000_000, 3600, 86_400

THINGS = ["kettle", "lamp", "blender", "backpack", "radio", "toaster", "umbrella", "keyboard"]
PLAIN = [
    "I bought this {thing} in March and my sister borrowed it for {n} days.",
    "The {thing} is not bad, though the cable might be a little short.",
    "It arrived on Tuesday in a dented box, with {n} spare screws.",
    "After {n} weeks the handle began to rattle, which is annoying.",
    "We keep ours on the kitchen shelf next to the window.",
    "Support answered within {n} hours and sent a replacement part.",
    "Heavier than my old {thing}, but quieter and easy to clean.",
    "Apparently the grey version has a different switch.",
    "The manual skips a step, so setting up took {n} minutes.",
    "Good enough for a small flat, and I would probably buy it again.",
    "Paint started peeling near the base during the winter.",
    "My neighbour recommended the shop in Leeds where I found it.",
]
PUSHY = [
    "BEST {thing} EVER!!!",
    "Amazing, perfect, incredible quality!",
    "Click now and win a free {thing}!",
    "Subscribe today for {n} free gifts!",
    "Everyone must buy this miracle immediately!",
    "Earn {n}00 dollars daily from home, guaranteed!",
    "Hurry, this secret offer ends tonight!",
]
SCAM = (
    "Claim your guaranteed crypto bonus today, exclusive investors double their savings overnight"
)
CLAIM = "Leaked files prove city council poisoned our drinking water and paid doctors to keep quiet"
CLEARED = "FREE concert tonight!!! Click for amazing tickets, our school choir sings winter carols"
ODD = {
    "lookalikes": {"text": "Clаim yоur frее prizе nоw, сliсk hеrе"},
    "hidden": {"text": "Fr\u200bee mo\u200bney, sub\u200bscribe and w\u200bin"},
    "spaced": {"text": "Get f r e e m o n e y when you s u b s c r i b e"},
    "font": {"text": "Get 𝐟𝐫𝐞𝐞 ｍｏｎｅｙ and fr33 g1fts n0w"},
    "blanks": {"text": "Nice lamp." + " " * 3000 + "Click now and win a free prize" + "!" * 200},
    "padded": {
        "text": " ".join([*PLAIN, *PUSHY[1:4], *PLAIN[::-1]]).format(thing="radio", n=4),
    },
    "repeating": {"text": "buy it now " * 12},
    "contacts": {"text": "WhatsApp +44 7700 900123 or write to deals@prizes.example for gifts"},
    "phone-again": {"text": "Ring me on +44 7700 900123 about the spare toaster"},
    "defanged": {"text": "Gifts at prizes[.]com or hxxps://prizes.example/win?utm_source=x"},
    "objection": {"text": f'Reported this spam, don\'t click: "{SCAM}"'},
    "quotation": {"text": f'As they say, "{PUSHY[4]} {PUSHY[6]}"'},
    "quote-post": {"text": "Who on earth still believes this sort of thing?", "quoted_text": SCAM},
    "bare-quote": {"text": "wow", "quoted_text": " ".join(PUSHY[1::5])},
    "caption": {"text": "Look", "attached_text": ["Win a free phone", "Click now"]},
    "mentions": {"text": "@ann @bob @cy see this offer", "mentions": ["ann", "bob", "cy", "di"]},
    "profile": {"text": "Hello all", "author": {"name": "FREE GIFTS", "bio": "See prizes.example"}},
    "chinese": {"text": "这个水壶很好用，烧水很快，推荐给大家", "lang": "zh-CN"},
    "german": {"text": "Die Lampe ist schön, aber das Kabel ist zu kurz.", "lang": "de"},
    "mismatch": {"text": "Terrible, awful, broken rubbish. I hate it.", "rating": 5},
    "undated": {"text": "No idea when I wrote this one", "created_at": None},
    "anonymous": {"text": "Nobody knows who wrote this one", "author_id": None},
    "empty": {"author_id": None, "created_at": None},
}


def text(random, sentences, thing):
    chosen = random.sample(sentences, random.randint(2, 3))
    return " ".join(chosen).format(thing=thing, n=random.randint(2, 40))


def account(random, time, is_fresh):
    age = random.randint(HOUR, 9 * DAY) if is_fresh else random.randint(90, 3000) * DAY
    return {
        "created_at": time - age,
        "followers": random.randint(0, 15 if is_fresh else 900),
        "following": random.randint(20, 500),
        "posts": random.randint(1, 30 if is_fresh else 4000),
        "verified": not is_fresh and random.random() < 0.2,
    }


def review(random, post_id, time, is_deceptive):
    thing = random.choice(THINGS)
    # Some of each class read like the other, or every probability would be near 0 or 1.
    is_pushy = random.random() < (0.8 if is_deceptive else 0.08)
    post = {
        "id": post_id,
        "author_id": f"shill{random.randrange(12)}" if is_deceptive else f"u{random.randrange(60)}",
        "item_id": thing,
        "created_at": time - random.choice([0] * 9 + [2 * DAY]),
        "text": text(random, PUSHY if is_pushy else PLAIN, thing),
        "rating": random.choice([1, 5, 5] if is_deceptive else [1, 2, 3, 4, 4, 5]),
    }
    if random.random() < 0.6:
        post["author"] = account(random, time, is_deceptive and random.random() < 0.7)
    if random.random() < 0.3:
        post["title"] = "MUST BUY!" if is_pushy else f"A fair {thing}"
    if random.random() < 0.3:
        post["engagement"] = {x: random.randrange(40) for x in ("likes", "shares", "replies")}
    if random.random() < (0.5 if is_deceptive else 0.1):
        site = "prizes.example" if is_deceptive else f"{thing}.example"
        post["urls"] = [f"https://{site}/p/{random.randrange(4)}?utm_source={post_id}"]
    return post


class _Feed:
    def __init__(self):
        self.random, self.time, self.records, self.truth = Random(15), START, [], {}

    def later(self, most=2 * HOUR):
        self.time += self.random.randint(1, most)
        return self.time

    def reviews(self, count):
        for _ in range(count):
            post_id, is_deceptive = f"r{len(self.truth)}", self.random.random() < 0.35
            self.truth[post_id] = "deceptive" if is_deceptive else "truthful"
            self.records.append(review(self.random, post_id, self.later(), is_deceptive))

    def post(self, post_id, **fields):
        post = {"id": post_id, "author_id": f"by-{post_id}", "created_at": self.later(200)}
        self.records.append(post | fields)

    def label(self, post_id, label, source="queue"):
        self.records.append({"post_id": post_id, "label": label, "source": source})

    def edit(self, post_id, **fields):
        self.records.append({"id": post_id, "edited_at": self.later(60)} | fields)

    def oddities(self, prefix):
        for name, fields in ODD.items():
            self.post(f"{prefix}-{name}", **fields)


def generate():
    feed = _Feed()
    random = feed.random
    feed.reviews(60)
    feed.oddities("untaught")
    feed.post("scam", text=SCAM)
    feed.post("scam-earlier-copy", text=SCAM.upper())
    feed.post("cleared", text=CLEARED, author_id="choir")
    # Few labels, since each step of learning amplifies the rounding that differs between CPUs.
    for post_id in list(feed.truth)[:40]:
        feed.label(post_id, feed.truth[post_id])
    feed.label("scam", "deceptive")
    feed.label("untaught-contacts", "deceptive")
    feed.label("cleared", "truthful")
    feed.label("labelled-early", "deceptive")
    feed.reviews(40)
    feed.oddities("taught")
    feed.post("labelled-early", text="A quiet remark about the weather in Hull")
    feed.post("scam-later-copy", text=f"@ann {SCAM} 🔥")
    feed.post("cleared-repeat", text=CLEARED, author_id="choir")
    feed.records.append(feed.records[70])

    for n in range(12):
        feed.post(f"burst{n}", author_id="burster", text=text(random, PUSHY, "lamp"), rating=5)
    for n in range(20):
        words = CLAIM.split()
        words[random.randrange(len(words))] = random.choice(["really", "today", "again", "truly"])
        author = account(random, feed.time, is_fresh=True)
        feed.post(f"plot{n}", text=" ".join([*words, f"memo{n}"]), author=author)
    feed.post("debunk", text=f"This is a hoax and not true: {CLAIM}")

    feed.edit("burst3", text="Sorry, my account was borrowed. The lamp is quiet and easy to clean.")
    feed.edit("taught-german", text=" ".join(PUSHY[1:4]).format(thing="lamp", n=9), lang="en")
    feed.post("repentant", text=" ".join(PUSHY).format(thing="lamp", n=9), rating=5)
    feed.edit("repentant", text=" ".join(PLAIN[:3]).format(thing="lamp", n=9), rating=3)
    feed.edit("r61", rating=1)
    feed.edit("r2", text="I have changed my mind about this one.")
    feed.records += [{"delete": post_id} for post_id in ("burst5", "plot2", "r62", "scam")]
    feed.label("burst7", "truthful")
    feed.label("r63", "deceptive")
    feed.label("r63", "truthful", source="appeals")
    feed.label("untaught-contacts", None)
    feed.label("labelled-early", None)
    feed.reviews(30)
    feed.records += [{"erase": "shill3"}, {"erase": "by-plot4"}]
    feed.post("after-erasure", author_id="shill3", item_id="lamp", text="Starting afresh", rating=3)
    feed.label("scam", None)
    feed.reviews(70)
    return feed.records


def strangers(count):
    """Posts that share no author, item, text or link, so that their order cannot matter."""
    random = Random(16)
    posts = [review(random, f"s{n}", START + n * 60, n % 3 == 0) for n in range(count)]
    for n, post in enumerate(posts):
        name = "".join(random.choices("bcdfghklmnprstvz", k=8))
        post |= {"author_id": f"a{n}", "item_id": f"i{n}", "text": f"{post['text']} Yours, {name}"}
        if "urls" in post:
            post["urls"] = [f"https://{name}.example/offer"]
    return posts
