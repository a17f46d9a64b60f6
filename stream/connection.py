"""How every Kafka client reaches the brokers."""

from typing import Any

from pamas.settings import Settings


def connection(settings: Settings) -> dict[str, Any]:
    """Keyword arguments for any aiokafka client."""
    return {"bootstrap_servers": settings.brokers}
