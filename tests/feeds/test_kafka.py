from collections import Counter

import pytest

from pamas.feeds.reader import Reader
from tests.feeds.support import EXPECTED, SAMPLES, read_file
from tests.support.deployment import Deployment


@pytest.mark.kafka
def test_what_send_publishes_gives_the_same_events_as_its_files(brokers, tmp_path):
    deployment = Deployment(brokers, tmp_path, partitions=2)
    (table := tmp_path / "feed.csv").write_text("ID;Rating;Author.Followers\n7.0;4,5;12\n")
    files = [table, *(SAMPLES / name for name in EXPECTED)]
    result = deployment.pamas("send", *files)
    assert result.returncode == 0, result.stderr
    assert b"such as likes and reposts: 2." in result.stderr

    reader, records = Reader(deployment.settings), deployment.records(deployment.topics.posts)
    received = [event for record in records for event in reader.read(record.value, record.headers)]
    assert Counter(received) == Counter(event for file in files for event in read_file(file)[0])
