"""A model described for people, as plain data."""

from typing import Any

import numpy as np
from msgspec.structs import asdict

from pamas.agents.calibration import sigmoid
from pamas.agents.decision_maker import FIRST_SEAT, STRANGER
from pamas.agents.hierarchy import Hierarchy, Policy


def summarise(model: Hierarchy, policy: Policy) -> dict[str, Any]:
    decision_maker, topology, trust = model.decision_maker, model.topology, model.trust()
    gains = decision_maker.gains[STRANGER].values[FIRST_SEAT:].tolist()
    group_of = {name: group for group, names in topology.groups.items() for name in names}
    base_rate, cut = sigmoid(
        np.array([decision_maker.base_rate.log_odds, decision_maker.cut.log_odds(policy.cut)])
    )
    return {
        "version": model.version,
        "cause": model.origin.cause,
        "labels": model.journal.labels,
        "posts": decision_maker.cut.posts_seen,
        "calibrated": decision_maker.cut.is_calibrated,
        "base_rate": round(float(base_rate), 4),
        "flags_above": round(float(cut), 4),
        "memory_entries": len(decision_maker.memory),
        "coordinators": [
            {"coordinator": name, "trust": round(weight, 3)}
            for name, weight in trust["coordinator"].items()
        ],
        "auditors": [
            {
                "auditor": name,
                "group": group_of.get(name, "(reserve)"),
                "trust": round(trust["auditor"][name], 3) if name in group_of else None,
                "gain": round(gains[seat], 3) if name in group_of else None,
                "dimensions": list(topology.auditors[name]),
            }
            for seat, name in enumerate(topology.seated + topology.reserve)
        ],
        "changes": [asdict(change) for change in model.journal.changes],
        "actions": [asdict(action) for action in model.journal.actions],
    }
