"""How every Kafka client reaches the brokers, and why one cannot."""

import asyncio
import logging
import socket
import ssl
from functools import cache
from typing import Any

from aiokafka import errors
from aiokafka.conn import collect_hosts, create_conn
from aiokafka.protocol.metadata import MetadataRequest

from pamas.errors import PamasError
from pamas.settings import Security, Settings

_PROBE_SECONDS = 10
_NOT_LISTENING = "start it, or set PAMAS_BROKERS"
_SILENT = f"no answer in {_PROBE_SECONDS} seconds: check the address, and any firewall"


def connection(settings: Settings) -> dict[str, Any]:
    """Keyword arguments for any aiokafka client."""
    return {"bootstrap_servers": settings.brokers} | security_options(settings.security)


def security_options(security: Security) -> dict[str, Any]:
    options: dict[str, Any] = {
        "security_protocol": security.protocol_in_use,
        "ssl_context": tls_context(security) if security.uses_tls else None,
    }
    if security.uses_sasl and security.password:
        logging.getLogger("aiokafka.conn").addFilter(_is_above_debug)
        options |= {
            "sasl_mechanism": security.mechanism,
            "sasl_plain_username": security.username,
            "sasl_plain_password": security.password.get_secret_value(),
        }
    return options


@cache
def tls_context(security: Security) -> ssl.SSLContext:
    """Verifies the broker's certificate and host name. No setting turns that off."""
    for name in ("ca_file", "cert_file", "key_file"):
        if path := getattr(security, name):
            try:
                path.open("rb").close()
            except OSError as error:
                # Not named, since a common mistake is to give the key itself in place of a path.
                shown = "" if "-----" in str(path) else f" {path}"
                raise PamasError(f"cannot read security.{name}{shown}: {error.strerror}") from None
    try:
        context = ssl.create_default_context(cafile=security.ca_file)
    except ssl.SSLError:
        raise PamasError(f"security.ca_file {security.ca_file} holds no PEM certificate") from None
    if security.cert_file:
        # With no password at all, OpenSSL would wait for one at the terminal.
        password = security.key_password.get_secret_value() if security.key_password else ""
        try:
            context.load_cert_chain(security.cert_file, security.key_file, password)
        except (ssl.SSLError, ValueError):
            raise PamasError(
                "cannot load the client certificate: security.cert_file and key_file must be a "
                "matching pair in PEM, and an encrypted key needs its key_password"
            ) from None
    return context


def _is_above_debug(record: logging.LogRecord) -> bool:
    """aiokafka's debug log quotes every request, the login among them."""
    return record.levelno > logging.DEBUG


async def why_unreachable(settings: Settings) -> str:
    """The most telling cause, and its remedy. aiokafka raises the same error for any."""
    try:
        hosts = collect_hosts(settings.brokers, randomize=False)
    except ValueError:
        return "write the brokers as HOST:PORT,HOST:PORT"
    causes = await asyncio.gather(*(probe(h, port, settings.security) for h, port, _ in hosts))
    return min(
        filter(None, causes),
        key=lambda cause: cause in (_NOT_LISTENING, _SILENT),
        default="it failed, but answers now: try again",
    )


async def probe(host: str, port: int, security: Security) -> str | None:
    """Connect a layer at a time. None if all of them work."""
    try:
        await _open(host, port, None)
    except socket.gaierror:
        return f"the name {host} is not known: correct it, or set PAMAS_BROKERS"
    except TimeoutError:
        return _SILENT
    except (OSError, ValueError, OverflowError):
        return _NOT_LISTENING
    if security.uses_tls and (cause := await _probe_tls(host, port, security)):
        return cause
    return await _probe_kafka(host, port, security)


async def _probe_tls(host: str, port: int, security: Security) -> str | None:
    try:
        await _open(host, port, tls_context(security))
    except ssl.SSLCertVerificationError as error:
        if "mismatch" in error.verify_message:
            return f"its certificate is not for the host name {host}: use a name that it lists"
        return (
            f"its certificate is not trusted ({error.verify_message}): "
            "set security.ca_file to the authority that signed it"
        )
    except OSError as error:
        if "ALERT" in str(error):  # before TLS 1.3, a client is refused within the handshake
            return _client_certificate(security)
        plain = "SASL_PLAINTEXT" if security.uses_sasl else "PLAINTEXT"
        return f"that port does not speak TLS: use one that does, or set security.protocol={plain}"
    return None


async def _probe_kafka(host: str, port: int, security: Security) -> str | None:
    try:
        link = await create_conn(
            host, port, request_timeout_ms=_PROBE_SECONDS * 1000, **security_options(security)
        )
    except errors.UnsupportedSaslMechanismError:
        return f"it does not offer the mechanism {security.mechanism}: set security.mechanism"
    except errors.IllegalSaslStateError:
        return "that port takes no login: use one that does, or remove security.username"
    except errors.SaslAuthenticationFailed:
        return (
            f"it refused the username or password, sent by {security.mechanism}: "
            "check security.username, security.password and security.mechanism"
        )
    except (errors.KafkaError, OSError, ValueError) as error:
        if not security.uses_tls and await _speaks_tls(host, port):
            secure = "SASL_SSL" if security.uses_sasl else "SSL"
            return f"that port expects TLS: set security.protocol={secure}, and perhaps ca_file"
        if isinstance(error, TimeoutError):
            return _SILENT
        if security.uses_tls:
            return _client_certificate(security)
        return "what listens there does not answer as Kafka does: check the port"
    try:
        await link.send(MetadataRequest([]))
    except TimeoutError:
        return _SILENT
    except errors.KafkaError:
        return "that port expects a login: set security.username and security.password"
    finally:
        link.close()
    return None


def _client_certificate(security: Security) -> str:
    if security.cert_file:
        return (
            "it hung up on the client certificate: "
            "security.cert_file must be in date, and signed by an authority that the broker trusts"
        )
    return "it hung up for want of a client certificate: set security.cert_file and key_file"


async def _speaks_tls(host: str, port: int) -> bool:
    try:
        await _open(host, port, ssl.create_default_context())
    except OSError as error:
        return isinstance(error, ssl.SSLCertVerificationError) or "ALERT" in str(error)
    return True


async def _open(host: str, port: int, context: ssl.SSLContext | None) -> None:
    async with asyncio.timeout(_PROBE_SECONDS):
        loop = asyncio.get_running_loop()
        transport, _ = await loop.create_connection(asyncio.Protocol, host, port, ssl=context)
    transport.abort()
