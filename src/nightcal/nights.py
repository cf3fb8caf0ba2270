"""Calendar days in the configured zone, as instants."""

from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta
from zoneinfo import ZoneInfo

from nightcal.errors import UsageError

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


def today(timezone: str) -> date:
    return datetime.now(ZoneInfo(timezone)).date()


def yesterday(timezone: str) -> date:
    return today(timezone) - timedelta(days=1)


def start_of(day: date, timezone: str) -> int:
    """The day's first instant, in microseconds since 1970."""
    return (datetime.combine(day, time(), ZoneInfo(timezone)) - _EPOCH) // timedelta(microseconds=1)


def between(first: date, last: date) -> list[date]:
    """Both ends included."""
    if first > last:
        raise UsageError(f"The range starts on {first}, after its end on {last}. Swap the two dates.")
    return [first + timedelta(days=n) for n in range((last - first).days + 1)]


@dataclass(frozen=True)
class Span:
    """Nights that share one scan, in rising order, and the days that their windows cover."""

    nights: tuple[date, ...]
    window_days: int
    timezone: str

    @property
    def first_day(self) -> date:
        return self.nights[0] - timedelta(days=self.window_days - 1)

    @property
    def length(self) -> int:
        return (self.nights[-1] - self.first_day).days + 1

    @property
    def midnights(self) -> list[int]:
        """The start of each day, and the end of the last."""
        return [start_of(self.first_day + timedelta(days=n), self.timezone) for n in range(self.length + 1)]

    def window(self, night: int) -> slice:
        """Which of the span's days the night with this index takes."""
        first = (self.nights[night] - self.nights[0]).days
        return slice(first, first + self.window_days)
