"""Times as logs spell them, as UTC instants."""

import pyarrow as pa
import pyarrow.compute as pc

INSTANT = pa.timestamp("us", "UTC")
_NAIVE = pa.timestamp("us")

# Arrow's cast raises on the first bad value, so it is only given text that these patterns prove valid.
_LEAP_YEAR = r"(\d\d(0[48]|[2468][048]|[13579][26])|([02468][048]|[13579][26])00)"
_MONTH_DAY = r"((0[1-9]|1[0-2])-(0[1-9]|1\d|2[0-8])|(0[13-9]|1[0-2])-(29|30)|(0[13578]|1[02])-31)"
_DATE = rf"(\d{{4}}-{_MONTH_DAY}|{_LEAP_YEAR}-02-29)"
_TIME = r"[T ]([01]\d|2[0-3])(:[0-5]\d(:[0-5]\d(\.\d{1,6})?)?)?"
_OFFSET = r"(Z|[+-]([01]\d|2[0-3])(:?[0-5]\d)?)"
_ZONED_TEXT = f"^{_DATE}{_TIME}{_OFFSET}$"
_NAIVE_TEXT = f"^{_DATE}({_TIME})?$"
_RESPELLINGS = (
    (r"[.,](\d{1,6})\d*", r".\1"),
    (r" ?(UTC|GMT|Z)$", "Z"),
    (r" ([+-][\d:]+)$", r"\1"),
    (r"^(\d{4})(\d\d)(\d\d)(T|$)", r"\1-\2-\3\4"),
    (r"T(\d\d)(\d\d)(\d\d)", r"T\1:\2:\3"),
)


def instants(values: pa.Array, timezone: str) -> pa.Array:
    """Timestamps, dates or ISO 8601 text as timestamp[us, UTC]; null where unreadable.

    A value without a zone is in `timezone`. One that a clock change repeats is its first
    occurrence, and one that it skips is the instant of the change.
    """
    kind = values.type
    if pa.types.is_dictionary(kind):
        return instants(values.dictionary_decode(), timezone)
    if pa.types.is_timestamp(kind) and kind.tz:
        return values.cast(INSTANT, safe=False)
    if pa.types.is_timestamp(kind) or pa.types.is_date(kind):
        return _localised(values.cast(_NAIVE, safe=False), timezone)
    if kind not in (pa.string(), pa.large_string(), pa.string_view()):
        return pa.nulls(len(values), INSTANT)
    texts = values.cast(pa.large_string())
    read = _from_text(texts, timezone)
    if read.null_count == texts.null_count:
        return read
    unread = pc.is_null(read)
    respelled = pc.ascii_upper(pc.utf8_trim_whitespace(texts.filter(unread)))
    for pattern, replacement in _RESPELLINGS:
        respelled = pc.replace_substring_regex(respelled, pattern, replacement, max_replacements=1)
    return pc.replace_with_mask(read, unread, _from_text(respelled, timezone))


def _from_text(texts: pa.Array, timezone: str) -> pa.Array:
    zoned = _matching(texts, _ZONED_TEXT).cast(INSTANT)
    if zoned.null_count == texts.null_count:
        return zoned
    return pc.coalesce(zoned, _localised(_matching(texts, _NAIVE_TEXT).cast(_NAIVE), timezone))


def _matching(texts: pa.Array, pattern: str) -> pa.Array:
    return pc.if_else(pc.match_substring_regex(texts, pattern), texts, None)


def _localised(naive: pa.Array, timezone: str) -> pa.Array:
    if timezone != "UTC":
        naive = pc.assume_timezone(naive, timezone, ambiguous="earliest", nonexistent="latest")
    return naive.cast(INSTANT)
