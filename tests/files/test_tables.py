import csv
import io
from datetime import UTC, datetime

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from softsense.adapters.files import text
from softsense.errors import SoftsenseError
from softsense.times import time_zone

COAL = {"moisture": [11.1, 9.0], "ash": [10.5, 20.25]}
PROPERTY = settings(derandomize=True, deadline=None, max_examples=80, suppress_health_check=list(HealthCheck))


def at(*parts):
    return int(datetime(*parts, tzinfo=UTC).timestamp()) * 10**9


@pytest.mark.parametrize(
    "content",
    [
        "moisture,ash\r\n11.1,10.5\r\n9,20.25",
        "moisture,ash\r11.1,10.5\r9,20.25\r",
        "moisture;ash\n11,1;10,5\n9;20,25\n",
        "Moisture, %;Ash, %\n11,1;10,5\n9;20,25\n",
        "sep=;\nmoisture;ash\n11.1;10.5\n9;20.25\n",
        "moisture\tash\n11.1\t10.5\n9\t20.25\n",
        "moisture   ash\n  11.1  10.5\n     9 20.25\n",
        "| moisture | ash |\n|---|---|\n| 11.1 | 10.5 |\n| 9 | 20.25 |\n",
        '"moisture", "ash"\n"11,1", "10,5"\n"9", "20,25"\n',
        "Coal ash and moisture report\nDate,2027-01-04\n\n,Moisture (%),Ash (%)\n,11.1,10.5\n,,\n,9,20.25\n",
        "moisture,ash\n%,fraction\n11.1,0.105\n9,0.2025\n",
        "moisture,ash\n-,-\n11.1,10.5\n9,20.25\n",
        "水分,灰分\nMt,Aar\n%,%\n11.1,10.5\n9,20.25\n",
        "moisture,A,ar\n11.1,10.5\n9,20.25\n",
        "moisture,ash\n11.1 %,10.5%\n９,2.025E+01\n",
        "moisture,ash,\n11.1,10.5,\nmoisture,ash,\n# second shift\n9,20.25,\nAverage,15.4,\n",
        "```csv\nmoisture,ash\n11.1,10.5\n9,20.25\n```\n",
        'moisture,ash,remark\n11.1,10.5,"wet,\nand ""lumpy"""\n9,20.25,2" sieve\n',
        '{"moisture": 11.1, "ash": "10.5"}\n\n{"ash": 20.25, "moisture": 9, "lab": {"name": "x"}}\n',
        '# export\n{"moisture": 11.1, "ash": 10.5, "x": NaN}\n{"moisture": 9, "ash": 20.25}\n',
        '[\n {"moisture": 11.1, "ash": 10.5},\n {"moisture": 9, "ash": 20.25}\n]',
        *("全水,收到基灰分\n11.1,10.5\n9,20.25\n".encode(e) for e in ("gbk", "utf-16", "utf-8-sig")),
    ],
)
def test_forms_of_one_table(read, content):
    assert read(content) == {name: pytest.approx(values) for name, values in COAL.items()}


@pytest.mark.parametrize("name", ["Geë Märö-Fuçsügü", "ÅÄÖ", "ééé", "Ω·m", "°C"])
def test_accents_in_utf8_are_not_taken_for_chinese(read, name):
    assert set(read("unit,ash\n" + f"{name},1\n" * 20)["asset"]) == {name}


def test_a_named_encoding_wins(read):
    assert read("unit,ash\nБлок,1\n".encode("cp1251"), encoding="cp1251")["asset"] == ["Блок"]


def test_a_files_own_null_markers(read):
    assert read("ash,sulfur\nBad,9999\n1,2\n", nulls=("Bad", 9999)) == {"ash": [None, 1], "sulfur": [None, 2]}


def test_blanks_and_bounds(read):
    found = read("sulfur,softening_temp,ash\n<0.01,>1500,n/a\n0.5,1250,\n-999.25,≥1400,8\n")
    assert found == {
        "sulfur": [0.01, 0.5, None],
        "sulfur:bound": [-1, 0, 0],
        "softening_temp": [1500, 1250, 1400],
        "softening_temp:bound": [1, 0, 1],
        "ash": [None, None, 8],
    }


@pytest.mark.parametrize(
    "row",
    ["B,abc,1", "B,1_0,1", "B,inf,1", "B,#DIV/0!,1", "B,10,5,1", "B,1", 'B,"1,2', "B,3 kg,1", 'B,"1,234",1'],
)
def test_a_bad_row_costs_only_itself_and_names_its_line(table, row):
    opened = table(f"Title\n\nsample,ash,sulfur\nA,10,1\n{row}\nC,30,3\n")
    found = opened.read()
    assert found["sample"].tolist() == ["A", "B", "C"]
    assert str(found["sulfur"].tolist()) == "[1.0, nan, 3.0]"
    assert [line for line, _ in opened.faults] == [5]


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["1,234", "10,5"], [1.234, 10.5]),
        (["1,234", "10.5"], [1234, 10.5]),
        (["1.234", "10,5"], [1234, 10.5]),
        (["1.234", "2"], [1.234, 2]),
        (["1.234,5", "(3,5)", "4-"], [1234.5, -3.5, -4]),
    ],
)
def test_the_column_settles_its_decimal_mark(read, cells, expected):
    assert read("air_temp;sample\n" + "".join(f"{cell};A\n" for cell in cells))["air_temp"] == expected


def test_a_caption_or_a_column_gives_the_basis(read):
    captioned = read(",As received,,Dry basis,\nSample,Total moisture,Ash,Ash,Sulfur\nA,10,18,20,1\n")
    assert captioned == {"sample": ["A"], "moisture": [10], "ash": [18], "ash_dry": [20], "sulfur_dry": [1]}
    by_row = read("Basis,Total moisture,Ash\nar,10,18\ndry,10,20\ndmmf,10,0\n")
    assert (by_row["ash"], by_row["ash_dry"]) == ([18, None, None], [None, 20, None])
    assert by_row[":fault"] == [None, None, "unreadable basis"]


@pytest.mark.parametrize(
    ("content", "options", "expected"),
    [
        ("time,ash\n2027-01-04T08:00:00Z,1\n", {"zone": time_zone("+08:00")}, [at(2027, 1, 4, 8)]),
        ("time,ash\n2027-01-04 08:00:00,1\n", {"zone": time_zone("+08:00")}, [at(2027, 1, 4, 0)]),
        ("time,ash\n2027-07-04 08:00:00,1\n", {"zone": time_zone("Europe/Berlin")}, [at(2027, 7, 4, 6)]),
        ("date,ash\n04/01/2027,1\n13/01/2027,1\n", {}, [at(2027, 1, 4), at(2027, 1, 13)]),
        ("date,ash\n04/01/2027,1\n", {"day_first": False}, [at(2027, 4, 1)]),
        ("Date (dd/mm/yyyy),ash\n04/01/2027,1\n", {}, [at(2027, 1, 4)]),
        ("Date,Time,ash\n2027-01-04,8:30,1\n", {}, [at(2027, 1, 4, 8, 30)]),
        ("date,ash\n45292.5,1\n", {}, [at(2024, 1, 1, 12)]),
        ("time,ash\n45292.5,1\n", {"maps": {"time": "time:d"}}, [at(2024, 1, 1, 12)]),
        ("Time (d),ash\n45292.5,1\n", {}, [at(2024, 1, 1, 12)]),
        ("Time (d),ash\n1.5,1\n", {"time": at(2027, 1, 4)}, [at(2027, 1, 5, 12)]),
        ("Time (s),ash\n45300,1\n", {"time": at(2027, 1, 4)}, [at(2027, 1, 4, 12, 35)]),
        ("time,ash\n1700000000000,1\n", {}, [at(2023, 11, 14, 22, 13, 20)]),
        ("Time (min),ash\n90,1\n", {"time": at(2027, 1, 4)}, [at(2027, 1, 4, 1, 30)]),
        ("ash\n1\n", {"time": at(2027, 1, 4)}, [at(2027, 1, 4)]),
    ],
)
def test_times(read, content, options, expected):
    assert read(content, **options)["time"] == expected


def test_a_time_that_may_be_days_or_seconds_is_left_out_with_the_cure(table):
    opened = table("time,ash\n45292.5,1\n")
    assert list(opened.read()) == ["ash"]
    assert "days or seconds" in opened.notes[0] and "--map time=COLUMN:d" in opened.notes[0]


def test_maps(read):
    content = "DEPTH,Heat (kcal/kg),Ash,T:1,MPHI\n100,5000,20,212,0.2\n"
    maps = {
        "depth": "depth:ft",
        "net_cv": "Heat",
        "ash_dry": "Ash",
        "flue_temp": "T:1:°F",
        "porosity": "MPHI",
    }
    assert {name: values[0] for name, values in read(content, maps=maps).items()} == pytest.approx(
        {
            "depth": 30.48,
            "net_cv": 20.934,
            "ash_dry": 20,
            "flue_temp": 100,
            "porosity": 0.2,
            "nmr_porosity": 0.2,
        }
    )
    assert read("ash,ash,Sulfur (t)\n1,2,3\n", maps={"ash": "ash#2", "sulfur": ""}) == {"ash": [2]}


def test_archies_exponents_are_not_coal(read):
    assert set(read("DEPTH,GR,M,N\n1,50,2,2\n")) == {"depth", "gamma_ray"}


def test_headers_sources_and_kept_columns(table):
    opened = table("County,Aar,tonnes,date\nKnox,1,2,2027-01-04\n", keep=["county"])
    assert opened.headers == ["County", "Aar", "tonnes", "date"]
    assert opened.numeric_headers == ["Aar", "tonnes"]
    assert opened.sources == {"ash": "Aar", "time": "date", "county": "County"}
    assert opened.read()["county"].tolist() == ["Knox"]


@pytest.mark.parametrize(
    ("content", "cure"),
    [
        ("", "empty"),
        ("1,2\n3,4\n", "no header"),
        ("ash,ash\n1,2\n", "--map 'ash=ash#2'"),
        ("Ash (furlongs),moisture\n1,2\n", "furlongs.*--map"),
        ("ash,moisture\nfurlongs,%\n1,2\n", "furlongs.*--map"),
        ("date,ash\n04/01/2027,1\n", "Line 2.*--day-first"),
        ("x,y,ash\n1,2\n3,4\n", "Line 1 names 3 columns"),
        (b"PK\x03\x04 cut short", "save it again"),
        ("<html><table></table></html>", "web page"),
    ],
)
def test_refusals_name_the_cure(read, content, cure):
    with pytest.raises(SoftsenseError, match=cure):
        read(content)


NUMBERS = st.none() | st.floats(0, 1e9)
REMARKS = st.text(st.sampled_from(list('ab ,;"\t\n灰')), max_size=6)


@PROPERTY
@given(
    st.lists(st.tuples(st.floats(0, 100), REMARKS, NUMBERS), min_size=1, max_size=30),
    st.sampled_from(",;\t|"),
    st.sampled_from(["utf-8", "utf-16"]),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    st.sampled_from([7, 100, 2**20]),
)
def test_what_the_csv_module_writes_is_read_back_at_any_block_size(
    read, monkeypatch, rows, separator, encoding, quoting, block
):
    monkeypatch.setattr(text, "BLOCK", block)
    written = io.StringIO()
    csv.writer(written, delimiter=separator, quoting=quoting).writerows([("ash", "remark", "load"), *rows])
    found = read(written.getvalue().encode(encoding))
    assert found == {"ash": [row[0] for row in rows], "load": [row[2] for row in rows]}


@PROPERTY
@given(st.text(st.sampled_from(list('019.,;"\n\t <-%eA{}')), max_size=60))
def test_any_body_gives_equally_long_columns_or_a_refusal(read, body):
    try:
        found = read("time,sample,ash\n" + body)
    except SoftsenseError:
        return
    assert len(set(map(len, found.values()))) <= 1
