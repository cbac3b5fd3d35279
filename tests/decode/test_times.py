from datetime import UTC, date, datetime, timedelta, timezone

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from softsense.errors import SoftsenseError
from softsense.times import day_order, format_time, parse_time, time_zone

SECOND = 10**9
INSTANT = 1_700_000_000 * SECOND  # 2023-11-14T22:13:20Z
MIDNIGHT = 1_699_920_000 * SECOND


@pytest.mark.parametrize(
    "written",
    [
        *(1_700_000_000 * 1000**n for n in range(4)),
        *(1.7e9, 1.7e12, 1.7e18, "1700000000", "1.7e12", 20231114221320, "20231114T221320Z"),
        *("2023-11-14T22:13:20Z", "2023-11-15T06:13:20+08:00", "2023-11-14 17:13:20 -0500"),
        *("2023-11-14 22:13:20 +0000 UTC", "2023/11/14 22:13:20", "14.11.2023 22:13:20", "14/11/23 22:13:20"),
        *("11/14/2023 10:13:20 PM", "14-NOV-23 22:13:20", "November 14th, 2023 10:13:20 pm"),
        *("Tue, 14 Nov 2023 22:13:20 GMT", "2023年11月14日 22时13分20秒", "2023/11/14 下午10:13:20"),
        *("/Date(1700000000000)/", datetime(2023, 11, 14, 22, 13, 20)),
    ],
)
def test_one_instant_in_every_spelling(written):
    assert parse_time(written) == INSTANT


@pytest.mark.parametrize("written", ["2023-11-14", 20231114, date(2023, 11, 14), "2023-11-13 24:00"])
def test_a_date_is_its_midnight(written):
    assert parse_time(written) == MIDNIGHT


@pytest.mark.parametrize(
    ("written", "nanos"),
    [
        (1700000000.3, 300_000_000),
        (1700000000.7, 700_000_000),
        (1700000000.1234567, 123_456_700),
        (1700000000000.5, 500_000),
        ("1700000000.123456789", 123_456_789),
        (1700000000123456789, 123_456_789),
        ("2023-11-14T22:13:20.1234567Z", 123_456_700),
        ("2023-11-15T06:13:20,123456789+08", 123_456_789),
    ],
)
def test_fractions_are_exact(written, nanos):
    assert parse_time(written) == INSTANT + nanos


@pytest.mark.parametrize(
    "written",
    [
        *(0, 86400, -1, 5e10, 2**63, float("nan"), float("inf"), True, None, [1], "", "noon", "08:00:00"),
        *("2023-02-30", "2023-11-14T25:00:00", "2023-11-14+08:00", "2023-11-14 08:00 CST", "9999-12-31"),
        *("0001-01-01T00:00:00Z", "27-01-04", "9" * 5000),
    ],
    ids=lambda written: repr(written)[:30],
)
def test_what_is_no_storable_time_is_refused(written):
    with pytest.raises(SoftsenseError):
        parse_time(written)


def test_day_and_month_are_never_guessed():
    with pytest.raises(SoftsenseError, match="day_first"):
        parse_time("04/01/2027")
    assert format_time(parse_time("04/01/2027", day_first=True)) == "2027-01-04T00:00:00Z"
    assert format_time(parse_time("04/01/2027", day_first=False)) == "2027-04-01T00:00:00Z"
    with pytest.raises(SoftsenseError):
        parse_time("01/13/2027", day_first=True)
    assert [day_order(["04/01/2027", other]) for other in ("01/13/2027", "2027-01-13")] == [False, None]


def test_local_times_and_the_change_of_clocks():
    oslo = time_zone("Europe/Oslo")
    assert parse_time("2023-11-14 23:13:20", oslo) == parse_time("2023-11-14T22:13:20Z", oslo) == INSTANT
    with pytest.raises(SoftsenseError, match="does not occur"):
        parse_time("2023-03-26 02:30:00", oslo)
    with pytest.raises(SoftsenseError, match="occurs twice"):
        parse_time("2023-10-29 02:30:00", oslo, near=INSTANT)
    for utc in (parse_time("2023-10-29T00:30:00Z"), parse_time("2023-10-29T01:30:00Z")):
        assert parse_time("2023-10-29 02:30:00", oslo, near=utc + 5 * SECOND) == utc


@pytest.mark.parametrize("name", ["Asia/Shangai", "../etc", "Asia", "", "+25:00"])
def test_an_unknown_zone_is_refused(name):
    with pytest.raises(SoftsenseError, match="not a time zone"):
        time_zone(name)


@settings(derandomize=True)
@given(st.integers(10**18, 9 * 10**18), st.integers(-14 * 60, 14 * 60))
def test_any_time_comes_back_from_each_spelling(time, minutes):
    seconds, nanos = divmod(time, SECOND)
    local = datetime.fromtimestamp(seconds, UTC).astimezone(timezone(timedelta(minutes=minutes)))
    assert parse_time(f"{local:%Y-%m-%dT%H:%M:%S}.{nanos:09d}{local:%z}") == time
    assert parse_time(format_time(time)) == parse_time(time) == parse_time(f"{seconds}.{nanos:09d}") == time
    assert parse_time(time // 10**6 / 1000) == time // 10**6 * 10**6
