"""One time stamp, as people and gateways write it, to integer nanoseconds since 1970 UTC."""

import re
import reprlib
from collections.abc import Iterable
from datetime import UTC, date, datetime, timedelta, timezone, tzinfo
from decimal import Decimal
from zoneinfo import ZoneInfo, available_timezones

from softsense.errors import SoftsenseError, did_you_mean

_SECOND = 10**9
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
LATEST = 9_214_646_400 * _SECOND
"""The start of 2262. InfluxDB's 64 bits end some months later, and as long before 1970."""
EARLIEST_EPOCH = 10**8
"""March 1973. A smaller number is a counter or an unset clock, and its unit cannot be told."""

_MONTH_NAMES = "january february march april may june july august september october november december"
_MONTHS = {
    name[:length]: number for number, name in enumerate(_MONTH_NAMES.split(), 1) for length in (3, 4, 9)
}
_OFFSET = r"(?:utc|gmt)?\s*(?P<sign>[+-])(?P<hours>\d\d?)(?::?(?P<minutes>[0-5]\d))?"
_CLOCK = re.compile(
    r"(?:(?P<before>上午|下午)\s*|(?<=[\st_日,-]))(?P<hour>\d\d?)[:时點点](?P<minute>\d\d?)分?"
    r"(?::?(?P<second>\d\d?)(?:[.,](?P<fraction>\d+))?秒?)?\s*(?P<after>[ap]m)?\s*"
    rf"(?P<zone>{_OFFSET}(?: utc)?|z|utc|gmt)?$"
)
_COMPACT = re.compile(
    r"((?:19|2[012])\d\d)([01]\d)([0-3]\d)(?:[t_ ]?(\d\d)(\d\d)(\d\d)?(?:(?<=\d{6})(\.\d+))?(\D.*)?)?"
)
_NUMBER = re.compile(r"-?\d+(?:\.\d*)?(?:e\+?\d\d?)?")
_WEEKDAY = re.compile(r"^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,?\s+")
_DATE = re.compile(
    r"(\d{1,4}|[a-z]+)(?:st|nd|rd|th)?([-/.,年\s]+)(\d\d?|[a-z]+)(?:st|nd|rd|th)?[-/.,月\s]+(\d{1,4})日?"
)
_LONGEST = 64


def time_zone(name: str) -> tzinfo:
    """A zone from its IANA name, such as `Asia/Shanghai`, or from an offset such as `+08:00`."""
    word = name.strip().lower()
    if word in ("z", "utc", "gmt"):
        return UTC
    try:
        if found := re.fullmatch(_OFFSET, word):
            offset = timedelta(hours=int(found["hours"]), minutes=int(found["minutes"] or 0))
            return timezone(-offset if found["sign"] == "-" else offset)
        return ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        raise SoftsenseError(
            f"{name!r} is not a time zone.{did_you_mean(name, available_timezones())} "
            'Write it like "Asia/Shanghai" or "+08:00".'
        ) from None


def parse_time(
    value: object, zone: tzinfo = UTC, day_first: bool | None = None, near: int | None = None
) -> int:
    """Read text, an epoch in s, ms, µs or ns, or a date. Raises `SoftsenseError` rather than guess.

    `zone` is that of a time without an offset. `day_first` settles dates such as 04/01/2027. `near`, a
    time known to be close, settles the hour that occurs twice when the clocks go back.

    >>> parse_time("2023-11-14T22:13:20.3Z") == parse_time(1700000000.3) == parse_time("1700000000300")
    True
    >>> parse_time("2023年11月15日 6:13:20", time_zone("Asia/Shanghai"))
    1700000000000000000
    """
    if isinstance(value, str):
        # The standard library is quick, but drops digits past the microsecond and takes any separator.
        if value[10:17:3] in ("T::", " ::") and (len(value) < 27 or not value[20:27].isdigit()):
            try:
                return _from_datetime(datetime.fromisoformat(value), zone, near)
            except ValueError:
                pass
        return _from_text(value, zone, day_first, near)
    if isinstance(value, int | float) and not isinstance(value, bool):
        if 10**9 <= value < 2**32 and (micros := round(value * 10**6)) / 10**6 == value:
            return micros * 1000
        if isinstance(value, int):
            for unit in (10**6, 1, 1000):
                if 10**18 <= (time := value * unit) < LATEST:
                    return time
        return _from_text(str(value).removesuffix(".0"), zone, day_first, near)
    if isinstance(value, datetime):
        return _from_datetime(value, zone, near)
    if isinstance(value, date):
        return _from_datetime(datetime(value.year, value.month, value.day), zone, near)
    raise _not_a_time(value)


def day_order(texts: Iterable[str]) -> bool | None:
    """The `day_first` that a column of dates proves, or None when it proves neither.

    >>> day_order(["04/01/2027", "13/01/2027 08:00"])
    True
    """
    for text in texts:
        found = re.match(r"\s*(\d\d?)[-/.](\d\d?)[-/.]\d\d", text)
        if found and (int(found[1]) > 12) != (int(found[2]) > 12):
            return int(found[1]) > 12
    return None


def format_time(time: int) -> str:
    """ISO 8601 in UTC, with as many decimals as the time has.

    >>> format_time(1700000000300000000)
    '2023-11-14T22:13:20.3Z'
    """
    seconds, nanos = divmod(time, _SECOND)
    fraction = f".{nanos:09d}".rstrip("0") if nanos else ""
    return f"{_EPOCH + timedelta(seconds=seconds):%Y-%m-%dT%H:%M:%S}{fraction}Z"


def _not_a_time(value: object) -> SoftsenseError:
    shown = f"{value!r:.70}" if isinstance(value, str) else reprlib.repr(value)
    return SoftsenseError(
        f"{shown} is not a time; write it like 2027-01-04T08:00:00Z, or as an epoch in s, ms, µs or ns."
    )


def _from_datetime(moment: datetime, zone: tzinfo, near: int | None) -> int:
    if moment.tzinfo is None:
        moment = _localise(moment, zone, near)
    since = moment - _EPOCH
    time = (since.days * 86400 + since.seconds) * _SECOND + since.microseconds * 1000
    if not -LATEST < time < LATEST:
        raise SoftsenseError(f"The year {moment.year} cannot be stored; times run from 1678 to 2261.")
    return time


def _localise(moment: datetime, zone: tzinfo, near: int | None) -> datetime:
    first = datetime.combine(moment, moment.time(), zone)
    if isinstance(zone, timezone):
        return first
    second = first.replace(fold=1)
    if first.utcoffset() == second.utcoffset():
        return first
    shift = second.timestamp() - first.timestamp()
    for candidate in (first, second):
        if near is not None and abs(candidate.timestamp() - near / _SECOND) < shift / 2:
            return candidate
    fault = "occurs twice" if shift > 0 else "does not occur"
    raise SoftsenseError(f"{moment} {fault} in {zone}, as the clocks change; give the time with its offset.")


def _from_epoch(text: str) -> int:
    number = Decimal(text)
    for unit in (_SECOND, 10**6, 1000, 1):
        if EARLIEST_EPOCH * _SECOND <= number * unit < LATEST:
            return round(number * unit)
    raise SoftsenseError(
        f"{text} is not a time between 1973 and 2261 in s, ms, µs or ns; check the sender's clock."
    )


def _from_text(written: str, zone: tzinfo, day_first: bool | None, near: int | None) -> int:
    text = written.strip().lower().replace("：", ":")
    if len(text) > _LONGEST:
        raise _not_a_time(written)
    # Ten digits, as in 2001010112, are an epoch in seconds; the pattern leaves them alone.
    if compact := _COMPACT.fullmatch(text):
        year, month, day, hour, minute, second, fraction, rest = compact.groups("")
        text = f"{year}-{month}-{day} {hour or 0}:{minute or 0}:{second or 0}{fraction}{rest}"
    elif _NUMBER.fullmatch(text):
        return _from_epoch(text)
    elif dotnet := re.fullmatch(r"/date\((\d+)(?:[+-]\d{4})?\)/", text):
        return _from_epoch(dotnet[1])
    clock = _CLOCK.search(text)
    try:
        moment = _day(text[: clock.start()].rstrip(" t_,-") if clock else text, day_first)
        if clock is None:
            return _from_datetime(moment, zone, near)
        if clock["zone"]:
            zone = time_zone(clock["zone"].removesuffix(" utc"))
        nanos = int((clock["fraction"] or "")[:9].ljust(9, "0"))
        return _from_datetime(moment + _time_of_day(clock), zone, near) + nanos
    except SoftsenseError:
        raise
    except (ValueError, KeyError, OverflowError):
        raise _not_a_time(written) from None


def _time_of_day(clock: re.Match[str]) -> timedelta:
    hour, minute, second = (int(clock[part] or 0) for part in ("hour", "minute", "second"))
    if half := clock["before"] or clock["after"]:
        afternoon = half in ("pm", "下午")
        if hour > (23 if afternoon else 12):
            raise ValueError
        hour = hour % 12 + 12 * afternoon
    # Shift logs end a day at 24:00, and a leap second is numbered 60.
    if minute > 59 or second > 60 or (hour, minute, second) > (24, 0, 0):
        raise ValueError
    return timedelta(hours=hour, minutes=minute, seconds=second)


def _day(text: str, day_first: bool | None) -> datetime:
    found = _DATE.fullmatch(_WEEKDAY.sub("", text))
    if found is None:
        raise ValueError
    first, separator, middle, last = found.groups()
    if first.isalpha():
        month, day, year = _MONTHS[first], int(middle), last
    elif len(first) == 4 or "年" in separator:
        year, month, day = first, _MONTHS.get(middle) or int(middle), int(last)
    elif middle.isalpha():
        day, month, year = int(first), _MONTHS[middle], last
    else:
        day, month, year = int(first), int(middle), last
        if day_first is None:
            # Nobody who writes dots puts the month first. 27-01-04 could start with its year.
            unsure = len(year) == 2 and separator == "-"
            if unsure or (separator != "." and day != month and max(day, month) <= 12):
                raise SoftsenseError(
                    f"The date {text!r} can be read in two ways; set day_first, or write it like 2027-01-04."
                )
            day_first = month <= 12
        if not day_first:
            day, month = month, day
    if len(year) not in (2, 4):
        raise ValueError
    century = 0 if len(year) == 4 else 2000 if int(year) < 69 else 1900
    return datetime(century + int(year), month, day)
