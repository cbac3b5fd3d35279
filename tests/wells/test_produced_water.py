import numpy as np
import pytest

import softsense


def test_rates_by_volume_in_any_unit():
    found = softsense.predict("produced_water", {"oil_rate (m3/h)": [1.0, 0.0], "water_rate": [8.0, 0.0]})
    assert found["measured_water_cut"] == pytest.approx([0.25, np.nan], nan_ok=True)
    assert found["liquid_rate"] == pytest.approx([32, 0])
    assert list(found["quality"]) == ["good", "not flowing"]


def test_rates_by_mass_need_the_oils_density():
    table = {"oil_mass_rate": [6.12], "water_mass_rate": [13.8]}
    assert "oil_density" in softsense.predict("produced_water", table)["quality"][0]
    found = softsense.predict("produced_water", table, oil_density=0.85)
    assert found["measured_water_cut"] == pytest.approx([13.8 / (13.8 + 7.2)])
