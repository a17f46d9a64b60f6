"""The input, and what must come of it, worked out without pamas."""

import json
from collections import Counter
from datetime import datetime
from random import Random

import msgspec

from pamas.evaluation.synthetic import generate
from tests.support.campaigns import disguised, group

_POSTS_PER_PLOT, _PLOT_SIZE = 1000, 50


def plot(number, after, random):
    """A campaign whose copies differ only in disguise, so that any order finds them all alike."""
    claim = " ".join("".join(random.choices("bdeiklmnorstu", k=7)) for _ in range(14))
    texts = [disguised(claim, random) for _ in range(_PLOT_SIZE)]
    start = datetime.fromisoformat(after["created_at"]).timestamp()
    return msgspec.to_builtins(group(f"plot{number}", texts, random, start))


def with_plots(posts, seed):
    """Each post and its truth; None for a campaign's. Those are strewn, so faults strike midway."""
    random, waiting = Random(seed), []
    for number, (post, truth) in enumerate(generate(posts, seed)):
        yield post, truth
        if number % _POSTS_PER_PLOT == 0:
            waiting += plot(number, post, random)
        if waiting and number % (_POSTS_PER_PLOT // _PLOT_SIZE) == 0:
            yield waiting.pop(0), None
    yield from ((post, None) for post in waiting)


def records(posts, seed):
    """(topic kind, key, bytes): posts, resends, junk, and labels early, late and reversed."""
    random, sent = Random(seed), []
    for post, truth in with_plots(posts, seed):
        sent = [*sent[-499:], post]
        label = {"post_id": post["id"], "label": truth, "source": "queue"}
        roll = random.random()
        if truth and roll < 0.01:
            yield "labels", post["id"].encode(), json.dumps(label).encode()
        yield "posts", random.choice([None, post["author_id"].encode()]), json.dumps(post).encode()
        if truth and 0.01 <= roll < 0.06:
            wrong = label | {"label": "truthful" if truth == "deceptive" else "deceptive"}
            story = random.choices(
                [[label], [label, label], [wrong, label], [label, label | {"label": None}]],
                weights=[90, 8, 1, 1],
            )[0]
            yield from (
                ("labels", post["id"].encode(), json.dumps(each).encode()) for each in story
            )
        elif roll > 0.999:
            yield "posts", None, b"junk %d" % random.getrandbits(30)
        elif roll > 0.95:
            yield "posts", None, json.dumps(random.choice(sent)).encode()


class Expected:
    def __init__(self, values):
        """`values` maps each record's origin to its bytes, a post's labels in order."""
        self.posts, labels, self.junk = {}, {}, set()
        self.resends = self.label_records = 0
        for origin, value in values.items():
            if value.startswith(b"junk"):
                self.junk.add(origin)
            elif "post_id" in (fields := json.loads(value)):
                labels[fields["post_id"]] = fields["label"]
                self.label_records += 1
            else:
                self.resends += fields["id"] in self.posts
                self.posts[fields["id"]] = fields
        self.labels = {post_id: label for post_id, label in labels.items() if label}
        self.plots = {i: i.partition("-")[0] for i in self.posts if i.startswith("plot")}

    def counts(self, field):
        """For each author or item: its posts, and its labels of each class."""
        counts = Counter((post[field], "posts") for post in self.posts.values() if field in post)
        return counts + Counter((self.posts[i][field], label) for i, label in self.labels.items())
