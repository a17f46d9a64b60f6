"""The topics that pamas uses: their names, their creation, and questions about them."""

from pamas.stream.topics.cluster import (
    admin_client,
    check_outputs,
    in_use,
    layouts,
    member_count,
    message_limit,
    obstacle,
    partition_counts,
    topic_config,
)
from pamas.stream.topics.creation import (
    create_cursor_topic,
    create_internal_topics,
    create_layout,
    create_public_topics,
    create_review_topics,
)
from pamas.stream.topics.deletion import delete_before, delete_layout
from pamas.stream.topics.layout import (
    MAX_MESSAGE_BYTES,
    TOMBSTONE_SECONDS,
    Internal,
    image_services_group,
    reviewers_group,
    workers_group,
)

__all__ = [
    "MAX_MESSAGE_BYTES",
    "TOMBSTONE_SECONDS",
    "Internal",
    "admin_client",
    "check_outputs",
    "create_cursor_topic",
    "create_internal_topics",
    "create_layout",
    "create_public_topics",
    "create_review_topics",
    "delete_before",
    "delete_layout",
    "image_services_group",
    "in_use",
    "layouts",
    "member_count",
    "message_limit",
    "obstacle",
    "partition_counts",
    "reviewers_group",
    "topic_config",
    "workers_group",
]
