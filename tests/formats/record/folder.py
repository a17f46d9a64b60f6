"""A state folder with something in every table."""

from random import Random

from msgspec.structs import replace

from pamas import Account, CampaignLabel, Delete, Edit, Engagement, Erase, Label, Post, Replay
from tests.formats import internals
from tests.formats.record.feed import plain, probes, rows
from tests.formats.recordings import Site, events_from, judge, only, read_state
from tests.support.campaigns import CLAIM, DAY, HOUR, chatter, group
from tests.support.chat_server import always, chat_server
from tests.support.feeds import labelled, opposite, posts_of

# Expiry times are stored, and a worker goes by the clock. So nothing may expire for centuries.
CONFIG = """\
retention = { flagged_days = 1e5, passed_days = 1e5, profile_days = 1e5 }
review.queue_hours = 2e6
review.cache_hours = 2e6
"""
ROWS = rows(220)
START = ROWS[0][0].created_at
RUMOUR = "Banks will freeze every savings account at midnight on Friday so withdraw all your cash"
IMAGE_HASH = "f8f8f0cee0f4a84f06370a22038f63f0b36e2ed596621e1d33e6b39c4e9c9b22"
NOTE = "Praise that names no use of the product is suspect."
ACCOUNT = Account(START - 900 * DAY, 120, 80, 40, False)

_CAMPAIGN = "campaign_id", "revision", "status", "probability", "ties", "posts", "examples"
_SOURCE = "source", "learned", "held_back", "agreement_on_flags", "agreement_on_passes", "revoked"
_FILLER = chatter(60, seed=1)


def regular(post_id, number):
    """By one author on one item, with one text and link, so that every profile has a history."""
    text = "The strap held up well on a long walk, notes at https://walks.example/strap"
    at, liked = START + number * HOUR, Engagement(number, 1, 0)
    return Post(
        post_id, "regular", "strap", at, "A walk", text, "en", 4.0, None, None, ACCOUNT, liked
    )


def record(folder):
    site = Site(folder / "site", CONFIG)
    _learn(site)
    _change(site)
    _gather(site)
    with chat_server(always(False, reason=NOTE)) as server:
        _review(site.review_at(server.url))
    last_run = _leave_unfinished(site)
    entries = read_state(site.state)
    _check(entries)
    return {"config": CONFIG, "entries": entries, "last_run": last_run} | _answers(folder, entries)


def _learn(site):
    with Replay() as other:
        list(other.run(labelled(rows(30, seed=2))))
        other.release()
        base = other.export_model()
    with site.engine() as engine:
        # The first labels each make a version. These use up that phase, and keep the file small.
        list(engine.run([Label("early", "deceptive", "queue")] * 250))
        list(engine.run(labelled(ROWS[:30], source="queue")))
        engine.import_model(base)
        list(engine.run(labelled(ROWS[30:130], source="queue")))
        list(engine.run(posts_of(ROWS[130:190])))
        list(engine.run(Label(post.id, opposite(truth), "troll") for post, truth in ROWS[130:134]))
        list(engine.run(Label(post.id, opposite(truth), "bot") for post, truth in ROWS[134:180]))
    site.pamas("labels", "revoke", "troll")


def _change(site):
    def post(name, **fields):
        return Post(name, f"{name}-author", text=f"What the post called {name} says", **fields)

    names = "disputed", "withdrawn", "edited", "deleted", "erased", "private", "reported"
    site.run(
        *map(post, names),
        *(regular(f"regular-{n}", n) for n in range(3)),
        post("named", alias="7", fields={"price": 9.5, "shop": "north"}),
        Label("regular-0", "truthful", "appeals"),
        Label("disputed", "deceptive", "queue"),
        Label("disputed", "truthful", "appeals"),
        *(Label(name, "deceptive", "queue") for name in names[1:]),
        Label("named", "deceptive"),
    )
    site.run(
        Label("withdrawn", None, "queue"),
        Edit(Post("edited", text="New words"), START),
        Edit(Post("edited-early", text="Words that came first"), START),
        Delete("deleted"),
        Delete("deleted-early"),
        Delete("8", by_alias=True),
        Erase("erased-author"),
    )
    site.run(Label("edited", "truthful", "queue"))


def _gather(site):
    random, texts = Random(0), [each.text for each in _FILLER]
    site.run(
        *group("plot", [f"{CLAIM} memo{n}" for n in range(20)], random, START),
        *group("meme", texts[:16], random, START, image_hashes=(IMAGE_HASH,)),
        *group("news", texts[16:28], random, START, 40, 0, urls=("https://news.example/a",)),
    )
    [plot], [meme] = (_campaigns_of(site, each) for each in ("plot", "meme"))
    site.run(CampaignLabel(plot, "deceptive", "desk"), CampaignLabel(meme, "deceptive", "images"))


def _review(site):
    site.review(*(replace(post, id=f"reviewed-{n}") for n, (post, _) in enumerate(ROWS[190:194])))
    site.review(
        Label("reviewed-0", "deceptive", "appeals"), Label("reviewed-1", "truthful", "queue")
    )
    site.run(Post("debunked", "gossip", text="The dam has burst"))
    with site.engine() as engine:
        [request] = engine.review_state.queue.requests.values()
        citation = dict.fromkeys(("url", "publisher", "title", "published_at"))
        citation |= {"document": "dam", "source": "index", "rating": "False", "quote": "It burst."}
        evidence = {"claim": "The dam has burst", "image_summary": None, "debunked": True}
        evidence |= {"citations": [citation], "outages": {"searxng": "timeout"}}
        evidence |= {"techniques": [{"name": "fear", "quote": "burst"}]}
        opinion = internals.Opinion(True, 0.95, "It was rated false.", evidence=evidence)
        finding = internals.Finding("evidence/disinformation/", opinion, "debunked")
        queue = engine.review_state.queue
        engine.take_reviews(queue.answer(request.digest, finding, None, request.at), list)
        engine.release()


def _leave_unfinished(site):
    """Requests, lessons and examples all wait, after a run that could be resumed."""
    events = group("rumour", [f"{RUMOUR} memo{n}" for n in range(20)], Random(1), START)
    events += [replace(post, id=f"waiting-{n}") for n, (post, _) in enumerate(ROWS[194:198])]
    events += [Label("reviewed-2", "deceptive", "appeals")]
    events += [Label(post.id, truth, "queue") for post, truth in ROWS[180:184]]
    with site.engine() as engine:
        engine.resume([events_from(plain(events))], list)
    return plain(events)


def _campaigns_of(site, prefix):
    listed = site.pamas("campaigns", "--json")
    return [x["campaign_id"] for x in listed if x["examples"][0].startswith(prefix)]


def _check(entries):
    tables = internals.tables()
    assert not [prefix for prefix, table in tables.items() if not any(table.among(entries))]
    for kind in (b"request", b"finding", b"lesson", b"experience", b"spent"):
        assert any(key.startswith(internals.REVIEW_PREFIX + kind) for key in entries), kind
    assert {b"#format", b"#replay"} <= entries.keys()
    [(_, trainer)] = internals.TRAINER.among(entries)
    assert trainer.logged > trainer.learned
    assert trainer.samples > trainer.samples_taken


def _answers(folder, entries):
    """What this release says about the state, which it is shown a copy of."""
    site = Site(folder / "copy", CONFIG, entries).freeze()
    stored = internals.POSTS.among(entries)
    posts = site.explain([post_id for post_id, entry in stored if entry.case])
    campaigns = site.pamas("campaigns", "--all", "--json")
    [sources] = site.pamas("labels", "sources", "--json")
    [versions] = site.pamas("model", "list", "--json")
    assert {"suspected", "deceptive", "harmless"} <= {each["status"] for each in campaigns}
    assert any(each["held_back"] for each in sources)
    assert {"labels", "import", "refit"} <= {each["cause"] for each in versions}
    asked = probes(posts_of(ROWS[200:])) + plain([replace(regular("probe", 9), text="A new strap")])
    judged = [judge(site.export("--version", x["version"]), CONFIG, asked) for x in versions]
    with site.engine() as engine:
        left = engine.review_state.left(START)
    site.run(*events_from(asked))
    return {
        "posts": posts,
        "campaigns": [
            only((*_CAMPAIGN, "first_at", "last_at"), each)
            | {"auditor_flags": [only(("auditor", "values"), x) for x in each["auditor_flags"]]}
            for each in campaigns
        ],
        "sources": [only(_SOURCE, each) for each in sources],
        "versions": versions,
        "budget_left": list(left),
        "note": NOTE,
        "probes": asked,
        "judged_by_version": judged,
        "judged_in_place": {
            post_id: only(("features", "author_items"), post_report)
            | {"scoring": only(["probability"], post_report["scoring"])}
            for post_id, post_report in site.explain([each["id"] for each in asked]).items()
        },
    }
