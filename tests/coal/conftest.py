import numpy as np
import pytest

import softsense


@pytest.fixture
def one():
    """Predict one row, and return plain values."""

    def predict(plugin, row, **settings):
        result = softsense.predict(
            plugin, {name: np.array([value]) for name, value in row.items()}, **settings
        )
        return {name: column[0] for name, column in result.items()}

    return predict
