"""Water cut from measured rates."""

import numpy as np

from softsense.columns import Floats


def water_cut_of_rates(oil: Floats, water: Floats) -> Floats:
    """Water's share of the liquid, from rates by volume. It is blank when nothing flows.

    >>> water_cut_of_rates(np.array([30.0, 0.0]), np.array([10.0, 0.0]))
    array([0.25,  nan])
    """
    liquid = oil + water
    return water / np.where(liquid > 0, liquid, np.nan)
