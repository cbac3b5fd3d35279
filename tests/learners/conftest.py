import numpy as np
import pytest


@pytest.fixture
def finite_gradient():
    """Central differences of a function of several arrays."""

    def differences(function, arrays, step=1e-6):
        arrays = [array.copy() for array in arrays]
        slopes = [np.empty_like(array) for array in arrays]
        for array, slope in zip(arrays, slopes, strict=True):
            for place, value in np.ndenumerate(array.copy()):
                array[place] = value + step
                above = function(arrays)
                array[place] = value - step
                slope[place] = (above - function(arrays)) / (2 * step)
                array[place] = value
        return slopes

    return differences
