import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from softsense.errors import SoftsenseError
from softsense.signals import GLOSSARY, Signal
from softsense.signals.units import conversion
from softsense.signals.vocabulary import UnitError, Vocabulary

EVERYTHING = Vocabulary(GLOSSARY.values())


@pytest.mark.parametrize(
    ("value", "unit", "expected", "target"),
    [
        (5500, "kcal/kg", 23.0274, "MJ/kg"),
        (5500, "大卡", 23.0274, "MJ/kg"),
        (10_000, "Btu/lb", 23.26, "MJ/kg"),
        (23_000, "J/g", 23, "MJ/kg"),
        (23_000, "kJ·kg⁻¹", 23, "MJ/kg"),
        (212, "DEGF", 100, "°C"),
        (373.15, "K", 100, "°C"),
        (20, "℃", 20, "°C"),
        (100, "F", 30.48, "m"),
        (1200, ".1IN", 3.048, "m"),
        (25, "PU", 0.25, "fraction"),
        (0.25, "ft3/ft3", 25, "%"),
        (0.01, "%", 100, "ppm"),
        (8, "g/kg", 0.008, "kg/kg"),
        (2550, "K/M3", 2.55, "g/cm3"),
        (1, "lb/ft3", 0.01601846, "g/cm3"),
        (100, "µs/m", 30.48, "us/ft"),
        (0.5, "D", 500, "mD"),
        (12, "10⁻³μm²", 12, "mD"),
        (3, "Ω·m", 3, "ohm.m"),
        (0.002, "Pa·s", 2, "cP"),
        (1000, "bbl/d", 158.9873, "m3/d"),
        (1, "kg/s", 86.4, "t/d"),
        (7, "None", 7, "°C"),
    ],
)
def test_converts(value, unit, expected, target):
    scale, offset = conversion(unit, target)
    assert value * scale + offset == pytest.approx(expected, rel=1e-6)


@pytest.mark.parametrize(
    ("unit", "target"), [("furlong", "m"), ("kg", "%"), ("cps", "gAPI"), ("t/d", "m3/d")]
)
def test_refuses_what_does_not_convert(unit, target):
    with pytest.raises(SoftsenseError, match=unit):
        conversion(unit, target)


@pytest.mark.parametrize(
    ("header", "signal"),
    [
        *(
            (h, "ash")
            for h in ("ASH", "Ash (%)", "Ash, %", "Ash（％）", "% Ash", "ash_pct", "Ash (wt%, as received)")
        ),
        *(
            (h, "ash_dry")
            for h in ("Ash (dry)", "Ash, % db", "Ash [%] dry basis", "Ash % (d.b.)", "灰分(干基)")
        ),
        ("Volatile matter (%, dry ash-free)", "volatile_matter_daf"),
        ("Moisture (inherent)", "moisture_ad"),
        ("灰分 Aad (%)", "ash_ad"),
        ("Qnet,ar", "net_cv"),
        ("Well Name", "asset"),
        ("机组", "asset"),
        ("Date (UTC)", "time"),
        ("Sample No.", "sample"),
        ("Ash fusion", None),
        ("Unit load", "load"),
        ("Sample (g)", None),
    ],
)
def test_headers(header, signal):
    binding = EVERYTHING.bind(header)
    assert (binding and binding.signal) == signal


@pytest.mark.parametrize(
    "header", ["Ash (dmmf)", "Ash, t", "Ash (daf)", "Moisture (dry)", "Aad (dry)", "DEPTH (s)"]
)
def test_an_unknown_unit_or_basis_is_refused(header):
    with pytest.raises(UnitError):
        EVERYTHING.bind(header)


def test_a_basis_that_is_not_wanted_is_refused():
    with pytest.raises(UnitError):
        Vocabulary([GLOSSARY["ash"]]).bind("Ash (dry)")


def test_a_basis_below_the_header_keeps_the_headers_unit():
    binding = EVERYTHING.bind("GCV (kcal/kg)", "db")
    assert (binding.signal, binding.scale) == ("gross_cv_dry", 0.0041868)


def test_the_exact_name_is_preferred_and_then_the_aliases_in_order():
    vocabulary = Vocabulary([Signal("depth_of_bed", aliases=("bed", "b1"))])
    assert [vocabulary.bind(header).rank for header in ("depth_of_bed", "BED", "b1")] == [0, 1, 2]


def test_punctuation_counts_in_a_name_outside_the_glossary():
    vocabulary = Vocabulary([Signal("T1.1"), Signal("TE_8313B.AV_0#")])
    assert vocabulary.bind("T11") is None
    assert vocabulary.bind("te_8313b.av_0# (°C)").signal == "TE_8313B.AV_0#"


WORDS = st.sampled_from(
    ["ash", "Qnet", "depth", "time", "(", ")", ",", " ", "%", "dry", "ft", "/", "_", "kg"]
)


@settings(derandomize=True, deadline=None, max_examples=300)
@given(st.lists(WORDS | st.text(max_size=3), max_size=9).map("".join), st.none() | WORDS)
def test_any_header_binds_or_is_refused_and_dry_is_never_as_received(header, unit):
    try:
        binding = EVERYTHING.bind(header, unit)
    except UnitError:
        return
    if binding and binding.signal in ("ash", "net_cv"):
        assert "dry" not in f"{header} {unit}"
