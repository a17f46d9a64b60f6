"""Campaigns and harmless crowds, planted in real truthful posts."""

import re
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from random import Random
from statistics import fmean, median
from tempfile import TemporaryDirectory

import msgspec
import orjson

from benchmarks.data import read_set
from pamas import CampaignLabel, Post, Replay, Verdict
from tests.support.campaigns import by_time, disguised, flagged, group, reworded
from tests.support.deployment import Deployment

SIZE, MEASURED, EARLIER = 50, 20, 10
_SETS = "mediaeval-tweets", "covid-tweets", "weibo-ced"
_GREETINGS = [
    "Happy new year",
    "Happy new year everyone, wishing you all health, peace and happiness",
    "Merry Christmas to all my friends and family, have a wonderful holiday",
    "Thoughts and prayers with everyone affected by the terrible storm, stay safe",
]
_DENIALS = ['No, this is false: "{}"', 'Fact check: "{}" is a hoax', '"{}" is not true, sorry']


@dataclass
class Feed:
    # Moderators label the groups of the first part before the second comes.
    earlier: list[Post]
    later: list[Post]
    background: list[str]


@dataclass
class Figures:
    members: float
    first_ten: float
    found_by: float
    background: float
    crowds: float


def plant(data: Path, seed: int, split: int) -> Feed:
    """`split` is 0 for the sets' training rows, and 1 for all."""
    random = Random(seed)
    sets = [[row for part in read_set(data / name)[: split + 1] for row in part] for name in _SETS]
    dated, *others = ([post for post, label in rows if label == "truthful"] for rows in sets)
    # MediaEval keeps its own times, and the others are strewn among them.
    background = by_time(dated, [_moved(p, random.choice(dated)) for each in others for p in each])
    words = [word for post in others[0] for word in (post.text or "").split() if word.isalpha()]

    def texts(label: str) -> list[str]:
        pools = [[p.text for p, said in rows if said == label and p.text] for rows in sets]
        pools = [[x for x in dict.fromkeys(pool) if len(x) >= 70] for pool in pools]
        return [
            random.choice(random.choices(pools, (2, 6, 2))[0]) for _ in range(EARLIER + MEASURED)
        ]

    third = len(background) // 3
    parts = [background[:third], background[third:]]
    planted: list[list[Post]] = [[], []]
    for number, (claim, news) in enumerate(zip(texts("deceptive"), texts("truthful"), strict=True)):
        part = int(number >= EARLIER)

        def some(name: str, said: list[str], part: int = part, **options: object) -> list[Post]:
            start, hours = random.choice(parts[part]).created_at, random.uniform(0.5, 12)
            return group(f"{name}{number}", said, random, start, hours, **options)  # noqa: B023

        copies = [disguised(reworded(claim, random, words), random) for _ in range(SIZE)]
        plot = some("plot", copies, fresh_days=random.uniform(2, 30))
        said, fields = _crowd(number, claim, news, words, random)
        crowd = some("crowd", said, fresh=random.uniform(0.1, 0.4), **fields)
        if number % 5 == 3:  # the debunkers come while the campaign runs
            crowd = [_moved(post, other) for post, other in zip(crowd, plot, strict=True)]
        planted[part] += plot + crowd
    earlier, later = (by_time(*pair) for pair in zip(parts, planted, strict=True))
    return Feed(earlier, later, [post.id for post in parts[1]])


def _crowd(
    number: int, claim: str, news: str, words: list[str], random: Random
) -> tuple[list[str], dict[str, object]]:
    """Reposts, a shared headline, a greeting, debunks of a campaign, and reworded news."""
    makers = [
        lambda: f"RT @news: {news}",
        lambda: " ".join([*random.sample(words, random.choice((0, 0, 1, 3))), news]),
        lambda: _GREETINGS[number // 5 % 4] + random.choice(["", "!", " 🎉", " xx", " guys"]),
        lambda: random.choice(_DENIALS).format(claim),
        lambda: reworded(news, random, words),
    ]
    links = {"urls": lambda n: (f"https://news.example/{number}?utm_source=s{n}",)}
    return [makers[number % 5]() for _ in range(SIZE)], links if number % 5 == 1 else {}


def _moved(post: Post, to: Post) -> Post:
    """To the other's time, with its account as old as it was."""
    account = post.author
    if account and account.created_at and post.created_at and to.created_at:
        opened = account.created_at + to.created_at - post.created_at
        account = msgspec.structs.replace(account, created_at=opened)
    return msgspec.structs.replace(post, created_at=to.created_at, author=account)


def labels_for(listed: list[dict]) -> list[CampaignLabel]:
    """One label for each planted group that has been found. The background gets none."""
    labels = {}
    for item in sorted(listed, key=lambda each: each["posts"]):
        name, *others = {each.partition("-")[0] for each in item["examples"]} or {""}
        if not others and name.startswith(("plot", "crowd")):
            label = "deceptive" if name.startswith("plot") else "truthful"
            labels[name] = CampaignLabel(item["campaign_id"], label)
    return list(labels.values())


def on_file(feed: Feed, with_labels: bool) -> Figures:
    with Replay() as engine:
        verdicts = list(engine.run(feed.earlier))
        labels = labels_for(engine.campaigns(with_crowds=True, most=1000)) * with_labels
        verdicts += engine.run([*labels, *feed.later])
    return figures(feed, verdicts)


def on_kafka(feed: Feed, with_labels: bool, brokers: str, workers: int) -> Figures:
    def send(topic: str, events: list) -> None:
        records = msgspec.to_builtins(events)
        # In small parts, as a live feed comes: a backlog is read partition by partition.
        for start in range(0, len(records), 1000):
            deployment.produce(topic, records[start : start + 1000])
        deployment.settle()

    with TemporaryDirectory() as folder, Deployment(brokers, Path(folder), 6) as deployment:
        deployment.start(*(f"disk{number}" for number in range(workers)))
        send(deployment.topics.posts, feed.earlier)
        if with_labels:
            listed = deployment.pamas("campaigns", "--all", "--json", "--limit", "1000").stdout
            send(deployment.topics.labels, labels_for(list(map(orjson.loads, listed.splitlines()))))
        send(deployment.topics.posts, feed.later)
        verdicts = [orjson.loads(x.value) for x in deployment.records(deployment.topics.verdicts)]
    return figures(feed, verdicts)


def figures(feed: Feed, verdicts: list[Verdict]) -> Figures:
    flags, plots = flagged(verdicts), defaultdict(list)
    for post in feed.later:
        if post.id.startswith("plot"):
            plots[post.id.partition("-")[0]].append(post.id)
    # A campaign's first revisions say how many posts it had when it was found.
    sizes = defaultdict(lambda: [SIZE + 1])
    for verdict in verdicts:
        found = re.match(r"Part of campaign \w+: ([\d,]+) ", verdict["explanation"])
        if verdict["cause"] == "campaign" and found:
            size = int(found[1].replace(",", ""))
            sizes[verdict["post_id"].partition("-")[0]].append(size)
    return Figures(
        fmean(each in flags for ids in plots.values() for each in ids),
        fmean(each in flags for ids in plots.values() for each in ids[:10]),
        median(min(sizes[name]) for name in plots),
        fmean(each in flags for each in feed.background),
        fmean(post.id in flags for post in feed.later if post.id.startswith("crowd")),
    )
