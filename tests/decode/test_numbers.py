import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from softsense.errors import SoftsenseError
from softsense.numbers import parse_number

READ = {" 20.2 ": 20.2, "−3": -3, "１２．５": 12.5, "1.5D+03": 1500, "10,5": 10.5, "0,125": 0.125}
READ |= {"1.234,5": 1234.5, "1 234,5": 1234.5, "1,234,567": 1234567, "<0.01": 0.005, "≤ 0,2": 0.1}
READ |= dict.fromkeys(["", "N/A", "NaN", "—", "未检出", ">1538", "<1100"])


@pytest.mark.parametrize(("text", "number"), READ.items())
def test_numbers_nulls_and_bounds(text, number):
    assert parse_number(text) == number


@pytest.mark.parametrize("text", ["ERR", "inf", "1e999", "1_0", "1,2,3", "10²", "0x10", "1 2", "<", "1,234"])
def test_what_is_not_surely_a_number_is_refused(text):
    with pytest.raises(SoftsenseError):
        parse_number(text)


@settings(derandomize=True)
@given(st.integers(-(10**12), 10**12), st.integers(0, 4))
def test_grouped_numbers_in_both_conventions(digits, decimals):
    number = digits / 10**decimals
    english = f"{number:,.{decimals}f}"
    assert parse_number(english, decimal_comma=False) == number
    assert parse_number(english.translate(str.maketrans(",.", ".,")), decimal_comma=True) == number
