"""What is kept about an author or an item."""

from bisect import bisect, insort
from datetime import datetime

HOUR, DAY = 3600, 86400
TIMES_KEPT = 32


def count(profile: dict | None, event: dict, subject: str) -> dict:
    """The profile after a post or a label. A post takes the figures along, for its flag."""
    profile = profile or {"posts": 0, "times": [], "deceptive": 0, "truthful": 0}
    if "label" in event:
        profile[event["label"]] += 1
        return profile
    now, times = int(datetime.fromisoformat(event["created_at"]).timestamp()), profile["times"]
    insort(times, now)
    del times[:-TIMES_KEPT]
    profile["posts"] += 1
    in_hour, in_day = (len(times) - bisect(times, now - window) for window in (HOUR, DAY))
    figures = [profile["posts"], in_hour, in_day, profile["deceptive"], profile["truthful"]]
    event.setdefault("counters", {})[subject] = figures
    return profile
