"""The state folder as the topics of a worker that was stopped with every kind of hop unread."""

from random import Random

from pamas import Post
from tests.formats import internals
from tests.formats.cluster import NAME, PARTITIONS, Cluster
from tests.formats.internals import CAMPAIGN_KEY, TRAINER_KEY, Stage
from tests.formats.record.feed import plain
from tests.formats.record.folder import IMAGE_HASH, START, regular
from tests.formats.recordings import only
from tests.support.campaigns import account
from tests.support.reviews import review_section

NOW = 1_700_000_000
# No test opens an image, or calls this address.
_SECTIONS = 'images.folder = "images"\n' + review_section("http://127.0.0.1/v1")
_FACTS = "post", "deleted", "features", "author_items", "labels", "campaign_id"


def record(folder, state):
    folder.mkdir()
    config = state["config"] + _SECTIONS
    with Cluster(folder / "first", config, _topics(state["entries"]), NOW) as cluster:
        _run(cluster, state)
        _check(cluster)
        topics, now = _left_behind(cluster), cluster.now
        totals = [dict(each.totals) for each in cluster.checkpoints]
    with Cluster(folder / "second", config, topics, now) as cluster:
        cluster.settle()
        verdicts = cluster.verdicts()
        new = [each["post_id"] for each in verdicts if each["cause"] == "post"]
        dossiers = cluster.explain(sorted({*state["posts"], *new, "fetched"}))
        posts = {post_id: only(_FACTS, x) for post_id, x in dossiers.items() if "error" not in x}
    # The models are those of the folder, and are not stored twice.
    model = topics[cluster.internal.model]
    model[0] = [each for each in model[0] if each[0] not in state["entries"]]
    return {
        "config": config,
        "topics": topics,
        "now": now,
        "totals": totals,
        "image_hash": IMAGE_HASH,
        "verdicts": [only(("post_id", "cause", "action"), each) for each in verdicts],
        "posts": posts,
        "erased": sorted(dossiers.keys() - posts.keys()),
    }


def _topics(entries):
    """Each entry goes where workers and reviewers would have put it."""
    internal, stamp = internals.Internal(NAME, PARTITIONS), b"%d" % internals.STATE_FORMAT
    names = internal.state, internal.model, internal.review_state, internal.review_experience
    topics = {name: [[] for _ in range(PARTITIONS)] for name in names}
    for number in range(PARTITIONS):
        topics[internal.state][number].append((b"#format", stamp, NOW))
        topics[internal.review_state][number] += [(b"#format", stamp, NOW), (b"#offset", b"0", NOW)]
    for key, value in entries.items():
        if key[:1].isupper():
            topic, homes = internal.state, internals.homes_of(key, PARTITIONS)
        elif key.startswith(internals.MODEL_PREFIX):
            topic, homes = internal.model, [0]
        elif key.startswith(internals.EXPERIENCE_PREFIX):
            topic, homes = internal.review_experience, [0]
        elif key.startswith((b"review/request/", b"review/finding/")):
            digest = key.split(b"/", 2)[2][:32].decode()
            topic, homes = internal.review_state, [internals.partition_of(digest, PARTITIONS)]
        elif key.startswith(internals.REVIEW_PREFIX):
            topic, homes = internal.review_state, [0]
        else:
            continue
        for number in homes:
            topics[topic][number].append((key, value, NOW))
    return topics


def _run(cluster, state):
    """A post enters in every round, so one is left at each stage. The rest is timed likewise."""
    plot, rumour = (state["posts"][f"{name}-9"]["campaign_id"] for name in ("plot", "rumour"))
    model = b"".join(data for _, data in internals.MODEL_PIECES.among(state["entries"]))
    halves = model[: len(model) // 2], model[len(model) // 2 :]

    def label(post_id, answer, source="appeals"):
        cluster.produce("labels", {"post_id": post_id, "label": answer, "source": source})

    def edit(post_id):
        cluster.produce("posts", {"id": post_id, "edited_at": START, "text": "Edited on the way"})

    def piece(index):
        return internals.ModelPiece(cluster.now, "import", index, 2, halves[index], False)

    def pictured(name):
        fields = {"images": ("a.png",), "author": account(Random(0), START, True)}
        return Post(name, f"{name}-author", created_at=START + 3600, **fields)

    for left in range(10, 0, -1):
        cluster.produce("posts", *_records([regular(f"hop-{left}", 20 - left)]))
        if left == 10:
            cluster.produce(
                "posts", *_records(map(pictured, ("fetched", "unfetched"))), partition=1
            )
        elif left == 4:
            label("reviewed-3", "deceptive")
            label("reviewed-1", None, "queue")
            cluster.produce("posts", {"delete": "waiting-0"}, {"erase": "private-author"})
        elif left == 3:
            label("review-185", "deceptive")
        elif left == 2:
            label("reviewed-0", "truthful")
            edit("reported")
            cluster.produce("posts", {"erase": "plot-author-5"})
            cluster.produce("labels", {"campaign_id": plot, "label": "truthful", "source": "desk"})
        elif left == 1:
            label("review-186", "deceptive")
            edit("review-187")
            cluster.produce("posts", {"delete": "disputed"}, {"erase": "gossip"})
            cluster.produce("labels", {"campaign_id": rumour, "label": "deceptive"})
            release = Stage.TRAINER, TRAINER_KEY, internals.MakeVersion(cluster.now)
            hops = [release, *_answers(cluster, "rumour")]
            cluster.send(internals.Revoke(cluster.now, "ban", "spare", True), piece(0), hops=hops)
        cluster.round()

    at, requests = cluster.now, cluster.values(cluster.internal.image_requests)
    [request] = [
        x for x in map(internals.read_request_for_images, requests) if x.post_id == "fetched"
    ]
    cluster.send(
        internals.Explain(at, "explain", "edited"),
        internals.ListSources(at, "sources"),
        internals.ListCampaigns(at, "campaigns"),
        internals.Forget(at, "forget", ["withdrawn-author"]),
        internals.Revoke(at, "revoke", "bot", True),
        piece(1),
        hops=[
            *_answers(cluster, "waiting-1"),
            (Stage.TRAINER, TRAINER_KEY, internals.MakeVersion(at)),
            (Stage.DEDUPE, "7", internals.AliasUpdate(at, "7", None, True)),
            (Stage.CAMPAIGN, CAMPAIGN_KEY, internals.answer_to(request, [IMAGE_HASH])),
            # Only a campaign of thousands is retold in parts, so this one is made up.
            (Stage.CAMPAIGN, CAMPAIGN_KEY, internals.NotifyMembers(at, plot, "plot-5")),
        ],
    )
    cluster.produce("posts", *_records([regular("hop-0", 20)]))
    cluster.produce("labels", {"post_id": "review-188", "label": "deceptive"}, partition=1)


def _records(posts):
    return [{key: value for key, value in x.items() if key != "type"} for x in plain(list(posts))]


def _answers(cluster, prefix):
    """A reviewer's answers on the waiting posts whose ids begin so."""
    opinion, hops = internals.Opinion(True, 0.9, "It reads like an advert."), []
    for queue in (cluster.reviewer(number).queue for number in range(PARTITIONS)):
        for request in [x for x in queue.requests.values() if x.post_id.startswith(prefix)]:
            finding = internals.Finding("debate/disinformation/m", opinion, request.post_id)
            transcript = internals.pack_transcript([])
            answers = queue.answer(request.digest, finding, transcript, cluster.now)
            hops += [(Stage.DECIDE, each.post_id, each) for each in answers]
    return hops


def _check(cluster):
    unread = [some for x, some in cluster.unread().items() if x.topic == cluster.internal.hops]
    envelopes = [internals.unpack(each.value) for records in unread for each in records]
    assert {stage for stage, _ in envelopes} == set(Stage)
    tags = {each.__struct_config__.tag for _, messages in envelopes for each in messages}
    assert tags == internals.tags_of(internals.Message), internals.tags_of(internals.Message) - tags
    requests = map(
        internals.read_request_for_review, cluster.values(cluster.internal.review_requests)
    )
    tags = {each.__struct_config__.tag for each in requests}
    assert tags == internals.tags_of(internals.ForReviewer), tags


def _left_behind(cluster):
    """Without what only the outside world reads, and with the changelog compacted."""
    internal, names = cluster.internal, cluster.settings.topics
    kept = [names.posts, names.labels, internal.hops, internal.model, internal.image_requests]
    kept += [internal.review_requests, internal.review_state, internal.review_experience]
    changelog = [
        [(key, value, cluster.now) for key, value in cluster.compacted(internal.state, n).items()]
        for n in range(PARTITIONS)
    ]
    return {name: cluster.topics[name] for name in kept} | {internal.state: changelog}
