"""A real broker with a listener for each way of connecting."""

from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import trustme
from cryptography.hazmat.primitives import serialization

from tests.support.broker import Broker, free_port

USERNAME, PASSWORD, KEY_PASSWORD = "moderation", "correct-horse-7", "battery-staple-8"
PROTOCOLS = {"sasl": "SASL_PLAINTEXT", "sasl_tls": "SASL_SSL", "tls": "SSL", "mutual_tls": "SSL"}
MODULES = "org.apache.kafka.common.security"


@dataclass(frozen=True)
class SecureBroker:
    """Both SASL listeners take PLAIN and SCRAM. The certificate is for 127.0.0.1 alone."""

    process: Broker
    plaintext: str
    sasl: str
    sasl_tls: str
    tls: str
    mutual_tls: str
    ca_file: Path
    cert_file: Path
    # Encrypted with `key_password`.
    key_file: Path
    username: str = USERNAME
    password: str = PASSWORD
    key_password: str = KEY_PASSWORD

    @property
    def login(self):
        """The security settings for `sasl_tls`: SCRAM over TLS."""
        return {"username": self.username, "password": self.password, "ca_file": self.ca_file}

    @property
    def certificates(self):
        """The security settings for `mutual_tls`."""
        names = ("ca_file", "cert_file", "key_file", "key_password")
        return {name: getattr(self, name) for name in names}


def as_toml(security):
    """Lines for a `Deployment`'s `extra`."""
    return "".join(f"security.{name} = '{value}'\n" for name, value in security.items())


@contextmanager
def secured_broker(folder):
    authority = trustme.CA()
    server, client = authority.issue_cert("127.0.0.1"), authority.issue_cert("client.example.org")
    ca_file, cert_file, key_file = (folder / f"{name}.pem" for name in ("ca", "cert", "key"))
    authority.cert_pem.write_to_path(ca_file)
    client.cert_chain_pems[0].write_to_path(cert_file)
    key_file.write_bytes(_key(client, serialization.BestAvailableEncryption(KEY_PASSWORD.encode())))
    keystore = folder / "broker.pem"
    keystore.write_bytes(
        _key(server, serialization.NoEncryption()) + server.cert_chain_pems[0].bytes()
    )
    addresses = {name: f"127.0.0.1:{free_port()}" for name in ("plaintext", *PROTOCOLS)}
    users = [
        f'--add-scram=SCRAM-SHA-{bits}=[name="{USERNAME}",password="{PASSWORD}"]'
        for bits in (256, 512)
    ]
    with Broker(_properties(addresses, keystore, ca_file), users) as process:
        yield SecureBroker(
            process, **addresses, ca_file=ca_file, cert_file=cert_file, key_file=key_file
        )


def _key(certificate, encryption):
    """Kafka reads only PKCS #8."""
    key = serialization.load_pem_private_key(certificate.private_key_pem.bytes(), None)
    pem, pkcs8 = serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8
    return key.private_bytes(pem, pkcs8, encryption)


def _properties(addresses, keystore, ca_file):
    """Of two lines with one name, Kafka takes the later."""
    listeners = ",".join(f"{name.upper()}://{address}" for name, address in addresses.items())
    protocols = ",".join(f"{name.upper()}:{protocol}" for name, protocol in PROTOCOLS.items())
    controller = f"127.0.0.1:{free_port()}"
    lines = [
        f"controller.quorum.voters=1@{controller}",
        f"listeners={listeners},CONTROLLER://{controller}",
        f"advertised.listeners={listeners}",
        f"listener.security.protocol.map=PLAINTEXT:PLAINTEXT,CONTROLLER:PLAINTEXT,{protocols}",
        "sasl.enabled.mechanisms=PLAIN,SCRAM-SHA-256,SCRAM-SHA-512",
        "ssl.keystore.type=PEM",
        f"ssl.keystore.location={keystore}",
        "ssl.truststore.type=PEM",
        f"ssl.truststore.location={ca_file}",
        "listener.name.mutual_tls.ssl.client.auth=required",
    ]
    for listener in ("sasl", "sasl_tls"):
        for mechanism, module in {
            "plain": f'plain.PlainLoginModule required user_{USERNAME}="{PASSWORD}"',
            "scram-sha-256": "scram.ScramLoginModule required",
            "scram-sha-512": "scram.ScramLoginModule required",
        }.items():
            setting = f"listener.name.{listener}.{mechanism}.sasl.jaas.config"
            lines.append(f"{setting}={MODULES}.{module};")
    return "\n".join(lines) + "\n"
