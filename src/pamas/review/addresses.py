"""The forms that a server's address and its key may take in the settings."""

import re
from typing import Annotated
from urllib.parse import urlsplit

from pydantic import AfterValidator, SecretStr

# Anything shorter is a placeholder such as "x", and masking it would mangle replies.
SHORTEST_SECRET = 12


def is_plain_address(url: str) -> bool:
    """An http or https address with no password, query or fragment.

    >>> is_plain_address("http://localhost:8080/v1"), is_plain_address("http://me:pw@localhost")
    (True, False)
    """
    try:
        parts = urlsplit(url)
        is_web = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        return False
    return bool(is_web and re.fullmatch(r"[!-~]+", url) and not re.search("[@?#]", url))


def _check_key(key: SecretStr | None) -> SecretStr | None:
    secret = key.get_secret_value().strip() if key else ""
    if not re.fullmatch(r"[!-~]*", secret):
        raise ValueError("a key is printable ASCII without spaces")
    return SecretStr(secret) if secret else None


Key = Annotated[SecretStr | None, AfterValidator(_check_key)]
