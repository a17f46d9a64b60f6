"""A worker's log. pamas itself logs no post, label or setting."""

import logging
import sys
import traceback
from datetime import UTC, datetime

import orjson


class _Json(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        line: dict[str, object] = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "logger": record.name,
            "message": record.getMessage(),
        }
        if record.exc_info and record.exc_info[0]:
            # An exception's own message may quote the data that caused it.
            line["exception"] = record.exc_info[0].__name__
            line["stack"] = "".join(traceback.format_tb(record.exc_info[2]))
        return orjson.dumps(line).decode()


def start_logging(verbose: bool) -> None:
    """One JSON object a line on stderr, unless that is a terminal."""
    handler = logging.StreamHandler()
    plain = logging.Formatter("%(asctime)s %(levelname)s %(name)s: %(message)s")
    handler.setFormatter(plain if sys.stderr.isatty() else _Json())
    logging.basicConfig(
        level=logging.INFO if verbose else logging.CRITICAL + 1, handlers=[handler], force=True
    )
    logging.getLogger("pamas").setLevel(logging.INFO)
    logging.getLogger("aiokafka").setLevel(logging.NOTSET)
    logging.captureWarnings(True)
