"""Logins and certificates, against a real broker."""

import asyncio
import logging

import pytest
import trustme

from pamas.errors import PamasError
from pamas.records import Post
from pamas.settings import Settings
from pamas.stream import clients
from pamas.stream.admin.client import send
from pamas.stream.connection import connection
from pamas.stream.topics import admin_client
from tests.support.deployment import Deployment
from tests.support.secure_broker import as_toml

pytestmark = pytest.mark.kafka


def count_brokers(address, security):
    async def ask():
        async with admin_client(Settings(brokers=address, security=security)) as admin:
            return len((await admin.describe_cluster())["brokers"])

    return asyncio.run(ask())


def refusal(address, security):
    with pytest.raises(PamasError) as caught:
        count_brokers(address, security)
    [line] = str(caught.value).splitlines()
    return line


@pytest.mark.parametrize("mechanism", ["PLAIN", "SCRAM-SHA-256", "scram-sha-512"])
def test_each_mechanism_logs_in_with_and_without_tls(secure_broker, mechanism, caplog):
    caplog.set_level(logging.DEBUG)
    # A command that ran earlier in this process may have silenced it.
    caplog.set_level(logging.DEBUG, logger="aiokafka")
    login = secure_broker.login | {"mechanism": mechanism}
    assert count_brokers(secure_broker.sasl_tls, login) == 1
    in_the_clear = login | {"protocol": "SASL_PLAINTEXT", "ca_file": None}
    assert count_brokers(secure_broker.sasl, in_the_clear) == 1
    assert "Authenticated" in caplog.text
    assert secure_broker.password not in caplog.text


def test_an_authority_alone_turns_tls_on(secure_broker):
    assert count_brokers(secure_broker.tls, {"ca_file": secure_broker.ca_file}) == 1


def test_a_worker_gives_verdicts_over_scram_with_tls_and_over_mutual_tls(secure_broker, tmp_path):
    broker, (one, two) = secure_broker, (tmp_path / "scram", tmp_path / "mutual")
    one.mkdir()
    two.mkdir()
    with (
        Deployment(broker.sasl_tls, one, 1, as_toml(broker.login)) as scram,
        Deployment(broker.mutual_tls, two, 1, as_toml(broker.certificates)) as mutual,
    ):
        for deployment in (scram, mutual):
            deployment.launch("disk", "--verbose")
        for deployment in (scram, mutual):
            deployment.wait_until_balanced()
            deployment.produce(deployment.topics.posts, [{"id": "p1"}])
            assert [verdict["id"] for verdict in deployment.verdicts(1)] == ["p1#0"]
            log = deployment.workers[0].log.read_text()
            assert broker.password not in log
            assert broker.key_password not in log


def test_a_wrong_password_is_named_but_not_shown(secure_broker, tmp_path):
    security = as_toml(secure_broker.login | {"password": "wrong-horse"})
    result = Deployment(secure_broker.sasl_tls, tmp_path, 1, security).pamas("run")
    [line] = result.stderr.decode().splitlines()
    assert result.returncode == 2
    assert "refused the username or password" in line
    assert "horse" not in line


@pytest.mark.parametrize(
    ("listener", "given", "cause"),
    [
        ("sasl_tls", ["username", "password"], "its certificate is not trusted"),
        ("mutual_tls", ["ca_file"], "for want of a client certificate"),
        ("tls", [], "that port expects TLS"),
        ("mutual_tls", [], "that port expects TLS"),
        ("sasl", ["username", "password"], "that port does not speak TLS"),
        ("sasl_tls", ["ca_file"], "that port expects a login"),
        ("tls", ["username", "password", "ca_file"], "that port takes no login"),
    ],
)
def test_settings_that_do_not_fit_the_port_are_named(secure_broker, listener, given, cause):
    security = {name: secure_broker.login[name] for name in given}
    assert cause in refusal(getattr(secure_broker, listener), security)


def test_the_host_name_is_verified(secure_broker):
    address = secure_broker.tls.replace("127.0.0.1", "localhost")
    assert "not for the host name localhost" in refusal(address, {"ca_file": secure_broker.ca_file})


def test_a_client_certificate_from_another_authority_is_named(secure_broker, tmp_path):
    stranger = tmp_path / "stranger.pem"
    trustme.CA().issue_cert("example.org").private_key_and_cert_chain_pem.write_to_path(stranger)
    security = {"ca_file": secure_broker.ca_file, "cert_file": stranger}
    assert "hung up on the client certificate" in refusal(secure_broker.mutual_tls, security)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"key_password": None}, "needs its key_password"),
        ({"ca_file": "absent.pem"}, r"cannot read security\.ca_file absent\.pem"),
        ({"ca_file": __file__}, "holds no PEM certificate"),
        ({"key_file": "-----BEGIN PRIVATE KEY-----"}, r"cannot read security\.key_file: "),
    ],
)
def test_a_file_that_cannot_be_used_is_named(secure_broker, change, message):
    with pytest.raises(PamasError, match=message):
        connection(Settings(security=secure_broker.certificates | change))


def test_send_gives_up_when_kafka_stays_away(secure_broker, tmp_path, monkeypatch):
    def blocks():
        yield [([Post("p1")], b'{"id": "p1"}')]
        monkeypatch.setattr(clients, "PATIENCE_SECONDS", 1)
        with secure_broker.process.frozen():
            yield [([Post("p2")], b'{"id": "p2"}')]

    feed, settings = blocks(), Deployment(secure_broker.plaintext, tmp_path, 1).settings
    try:
        with pytest.raises(PamasError, match="Kafka has acknowledged nothing"):
            asyncio.run(send(settings, feed, rate=None))
    finally:
        feed.close()
