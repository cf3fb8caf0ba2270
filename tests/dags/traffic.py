"""Small inputs with a known verdict, for `Lake.write`."""

from datetime import datetime, time, timedelta
from zoneinfo import ZoneInfo

from tests.support.lake import decision, outcome


def overconfident(schema_id):
    """Says 0.9 and is right 3 times in 4, so a temperature of 2 is proposed."""
    return {
        "decisions": [decision(i, {"a": 0.9, "b": 0.1}, schema_id=schema_id) for i in range(400)],
        "outcomes": [outcome(i, "a" if i % 8 < 6 else "b", schema_id=schema_id) for i in range(400)],
    }


def broken(schema_id):
    """Half of its probabilities are invalid, which blocks it."""
    return {"decisions": [decision(i, {"a": 0.9, "b": 0.1 + i % 2}, schema_id=schema_id) for i in range(400)]}


def heartbeat(night, timezone="UTC"):
    """A decision from just after the night's end, which shows that the night has arrived."""
    after = datetime.combine(night + timedelta(1), time(), ZoneInfo(timezone))
    return {"decisions": [decision(0, {"a": 0.9, "b": 0.1}, schema_id="next", decided_at=after)]}
