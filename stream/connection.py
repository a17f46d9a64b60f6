"""How every Kafka client reaches the brokers."""

import logging
import ssl
from functools import cache
from typing import Any

from pamas.errors import PamasError
from pamas.settings import Security, Settings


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
