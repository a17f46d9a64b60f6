from random import Random

import pytest

from pamas.engine.batch import PostBatch
from pamas.engine.messages import (
    EVERYWHERE,
    TRAINER_KEY,
    FeedSample,
    LabelCounts,
    Labelled,
    LabelsChanged,
    NewPost,
    Outbox,
    Stage,
    UseVersion,
)
from pamas.errors import PamasError
from pamas.records import Account, Label, Post
from pamas.state.encoding import encode
from pamas.state.examples import Sample
from pamas.state.reading.posts import read_posts
from pamas.state.store import partition_of
from pamas.stream.envelopes import ENVELOPE_FORMAT, TRAINER_PARTITION, pack, unpack


def outbox(**hops):
    out = Outbox()
    out.hops |= {Stage(stage): messages for stage, messages in hops.items()}
    return out


def inboxes_of(envelopes):
    inboxes = {stage: [] for stage in Stage}
    for stage, messages in map(unpack, envelopes):
        inboxes[stage] += messages
    return inboxes


def arrivals(count, text="words"):
    return [(f"p{n}", NewPost(n, Post(f"p{n}", text=text))) for n in range(count)]


def test_messages_come_out_at_their_stage_as_they_went_in():
    post = Post("p1", text="很好 👍", urls=("https://example.org",), author=Account(followers=0))
    out = outbox(
        dedupe=[("p1", NewPost(1.5, post))],
        author=[("a1", LabelCounts(2, "a1", 1, -1))],
        decide=[("p1", Labelled(3, Label("p1", None))), (EVERYWHERE, UseVersion(4, 7))],
        trainer=[
            (TRAINER_KEY, LabelsChanged(5, "p1", [], b"", b"", ("a", None, None), True, False, 1))
        ],
    )
    inboxes = inboxes_of(envelope for _, envelope in pack(out, 1))
    assert inboxes == {stage: [message for _, message in hops] for stage, hops in out.hops.items()}


def test_each_partition_gets_one_envelope_with_its_own_keys_in_order():
    hops = arrivals(100)
    envelopes = list(pack(outbox(dedupe=hops), 3))
    assert sorted(partition for partition, _ in envelopes) == [0, 1, 2]
    for partition, envelope in envelopes:
        expected = [message for key, message in hops if partition_of(key, 3) == partition]
        assert inboxes_of([envelope])[Stage.DEDUPE] == expected


def test_a_broadcast_reaches_every_partition():
    envelopes = pack(outbox(decide=[(EVERYWHERE, UseVersion(0, 7))]), 4)
    inboxes = {partition: inboxes_of([envelope])[Stage.DECIDE] for partition, envelope in envelopes}
    assert inboxes == {partition: [UseVersion(0, 7)] for partition in range(4)}


def test_a_large_batch_is_split_into_small_envelopes_in_order():
    hops = arrivals(50, text="x" * 100_000)
    envelopes = [envelope for _, envelope in pack(outbox(dedupe=hops), 1)]
    assert max(map(len, envelopes)) < 1_000_000
    assert inboxes_of(envelopes)[Stage.DEDUPE] == [message for _, message in hops]


def test_posts_in_columns_are_shared_out_by_the_stages_key_and_split_when_large():
    posts = [Post(f"{n:0200}", f"author-{n % 7}", text="Some words") for n in range(6000)]
    batch, out = PostBatch.of(read_posts(posts), range(6000), (1, 5)), Outbox()
    out.send_posts(Stage.AUTHOR, batch)
    envelopes = list(pack(out, 2))
    assert len(envelopes) > 2
    for number in range(2):
        parts = inboxes_of(each for n, each in envelopes if n == number)[Stage.AUTHOR]
        rows = [row for row, x in enumerate(posts) if partition_of(x.author_id, 2) == number]
        assert encode(PostBatch.joined(parts)) == encode(batch.take(rows))


def test_a_sample_of_long_posts_is_split_and_its_tally_is_sent_once():
    samples = [Sample(0, None, None, Random(n).randbytes(50_000), b"", False) for n in range(40)]
    out = outbox(trainer=[(TRAINER_KEY, FeedSample(0, {3: 40}, samples))])
    envelopes = [envelope for _, envelope in pack(out, 1)]
    parts = inboxes_of(envelopes)[Stage.TRAINER]
    assert max(map(len, envelopes)) < 600_000
    assert [x for each in parts for x in each.samples] == samples
    assert [each.tally for each in parts if each.tally] == [{3: 40}]


def test_a_message_too_large_to_split_travels_alone():
    hops = arrivals(2, text="é" * 450_000)
    inboxes = [inboxes_of([envelope])[Stage.DEDUPE] for _, envelope in pack(outbox(dedupe=hops), 1)]
    assert inboxes == [[message] for _, message in hops]


def test_an_envelope_of_a_newer_format_is_refused():
    [(_, envelope)] = pack(outbox(dedupe=arrivals(1)), 1)
    with pytest.raises(PamasError, match="upgrade pamas"):
        inboxes_of([bytes([ENVELOPE_FORMAT + 1]) + envelope[1:]])


def test_keys_stay_in_the_partitions_where_earlier_releases_stored_them():
    # The check value of CRC-32.
    assert partition_of("123456789", 2**32) == 0xCBF43926
    assert {partition_of(TRAINER_KEY, count) for count in range(1, 50)} == {TRAINER_PARTITION}
