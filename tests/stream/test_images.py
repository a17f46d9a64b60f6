"""A real worker and `pamas images`, with a scripted image host."""

import json
import sys
import time

import msgspec
import pytest

from pamas.engine.campaigns.images import REQUEST_SECONDS, answer_to
from pamas.engine.campaigns.tables import CAMPAIGN_KEY
from pamas.engine.messages import Outbox, Stage, Visit
from pamas.images.hashing import pdq_hash
from pamas.stream.envelopes import pack
from tests.support.chat_server import HANG, Reply
from tests.support.deployment import PAMAS, Deployment
from tests.support.pictures import saved, scene
from tests.support.web_server import web_server

pytestmark = pytest.mark.kafka

WITHOUT_THE_EXTRA = [
    sys.executable,
    "-c",
    "import sys; sys.modules.update(PIL=None, pdqhash=None); from pamas.cli import main; main()",
]


def test_verdicts_never_wait_for_images_and_each_post_counts_once_through_a_crash(
    brokers, tmp_path
):
    picture = Reply(saved(scene(0), "JPEG"))
    with (
        web_server(lambda request: HANG if request.path == "/0" else picture) as host,
        Deployment(
            brokers,
            tmp_path,
            1,
            f'[images]\nhosts = ["{host.url}"]\ntimeout_seconds = 600',
            WITHOUT_THE_EXTRA,
        ) as deployment,
    ):

        def wait_for_requests(outcome, count):
            name = "pamas_image_requests_total"
            deployment.wait_until(lambda: service.metric(name, outcome=outcome) == count, outcome)

        def crowds():
            deployment.settle()
            lines = deployment.pamas("campaigns", "--all", "--json").stdout.splitlines()
            return [(*each["ties"], each["posts"]) for each in map(json.loads, lines)]

        deployment.launch("disk")
        deployment.program = PAMAS
        service = deployment.launch_image_service()
        deployment.wait_until(lambda: deployment.metric("pamas_partitions"), "the worker")
        rows = [
            {"id": f"p{n}", "author_id": f"a{n}", "images": [f"{host.url}/{n}"]} for n in range(8)
        ]
        deployment.produce(deployment.topics.posts, rows)
        assert len(deployment.verdicts(8)) == 8
        wait_for_requests("answered", 7)
        assert crowds() == [("image", 7)]

        # The first request is still under way, so all eight are taken again.
        deployment.kill(service)
        host.script = lambda _: picture
        service = deployment.launch_image_service()
        wait_for_requests("answered", 8)

        # One that is too old is dropped, whether it has waited as a request or as an answer.
        record = deployment.records(deployment.internal.image_requests)[0].value
        old = msgspec.msgpack.decode(record[1:], type=Visit)
        old.post_id, old.at = "old", time.time() - REQUEST_SECONDS - 1
        request = record[:1] + msgspec.msgpack.encode(old)
        deployment.produce(deployment.internal.image_requests, [request])
        wait_for_requests("too_old", 1)
        out = Outbox()
        out.hops[Stage.CAMPAIGN].append(
            (CAMPAIGN_KEY, answer_to(old, [pdq_hash(picture.body, 10**6)]))
        )
        deployment.produce(deployment.internal.hops, [envelope for _, envelope in pack(out, 1)])

        assert (service.probe("ready"), service.metric("pamas_images_total")) == (200, 8)
        assert deployment.stop(service) == 0
        assert crowds() == [("image", 8)]
        group = f"{deployment.settings.name}-images"
        [done] = deployment.administer(lambda x: x.list_consumer_group_offsets(group)).values()
        assert done.offset > deployment.records(deployment.internal.image_requests)[-1].offset
