from datetime import datetime

import pytest
import xlsxwriter

from softsense.errors import SoftsenseError
from support.data import data_file


@pytest.fixture
def book(tmp_path):
    return xlsxwriter.Workbook(tmp_path / "book.xlsx")


def saved(book):
    book.close()
    return book.filename


def test_a_sheet_is_read_as_it_is_shown(book, table):
    book.add_worksheet("Notes").write_row(0, 0, ["Read me", "first"])
    sheet = book.add_worksheet("Coal")
    sheet.write("C2", "January")
    sheet.write_row("C4", ["Unit", "Date", "Ash (%)", "Porosity"])
    sheet.merge_range("C5:C7", "No. 5")
    sheet.write_column(
        "D5", [datetime(2027, 1, day) for day in (4, 5, 6)], book.add_format({"num_format": 14})
    )
    sheet.write_row("E5", [0.105, 0.2], book.add_format({"num_format": "0.0%"}))
    sheet.write_row("E6", [20.123456789012, 0.3], book.add_format({"num_format": '0.0"%"'}))
    sheet.write("E7", "lost")
    opened = table(saved(book))
    found = opened.read()
    assert found["asset"].tolist() == ["No. 5"] * 3
    assert found["ash"][:2].tolist() == [10.5, 20.123456789012]
    assert found["porosity"][:2] == pytest.approx([0.2, 0.3])
    assert str(found["time"].astype("datetime64[ns]")[1]).startswith("2027-01-05T00:00")
    assert [line for line, _ in opened.faults] == [7]


def test_sheets_that_fit_equally_are_not_chosen_silently(book, read):
    for name, ash in (("Jan", 1), ("Feb", 2)):
        book.add_worksheet(name).write_column(0, 0, ["ash", ash])
    path = saved(book)
    with pytest.raises(SoftsenseError, match=r"Jan, Feb.*--sheet"):
        read(path)
    assert [read(path, sheet=sheet)["ash"] for sheet in ("feb", "1", "*")] == [[2], [1], [1, 2]]


def test_a_stray_far_cell_is_refused_before_it_takes_all_memory(book, read):
    sheet = book.add_worksheet()
    sheet.write_column(0, 0, ["ash", 1])
    sheet.write("XFD1048576", "x")
    with pytest.raises(SoftsenseError, match="stray"):
        read(saved(book))


@pytest.mark.parametrize(
    ("name", "rows", "signals"),
    [
        (
            "plant_daily",
            459,
            "asset time load flue_o2 flue_temp air_temp moisture ash fixed_carbon_ad net_cv",
        ),
        ("air_dried_coals", 60, "bomb_cv_ad moisture_ad ash_ad volatile_matter_ad sulfur_ad carbon_ad"),
    ],
)
def test_real_sheets(read, name, rows, signals):
    found = read(data_file(f"coal/{name}.xlsx"))
    assert {signal: len(list(filter(None, found[signal]))) for signal in signals.split()} == dict.fromkeys(
        signals.split(), rows
    )
