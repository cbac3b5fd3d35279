"""Porosity, shale, permeability (mD) and irreducible water. Everything else is a fraction."""

import numpy as np

from softsense.columns import Floats


def within(values: Floats, low: float = 0.0, high: float = 1.0) -> Floats:
    """`np.clip`, without its several microseconds a call."""
    return np.minimum(np.maximum(values, low), high)


def density_porosity(bulk: Floats, matrix: float, fluid: float) -> Floats:
    """φ = (ρma - ρb) / (ρma - ρf), and zero for rock denser than the matrix.

    >>> density_porosity(np.array([2.32, 2.7]), 2.65, 1.0)
    array([0.2, 0. ])
    """
    return within((matrix - bulk) / (matrix - fluid))


def gamma_ray_index(gamma_ray: Floats, clean: float, shale: float) -> Floats:
    """The linear shale volume, which errs on the shaly side."""
    return within((gamma_ray - clean) / (shale - clean))


def pore_structure_index(porosity: Floats, permeability: Floats) -> Floats:
    """√(K/φ), which grows with the size of the pore throats."""
    return np.sqrt(permeability / porosity)


def timur_permeability(porosity: Floats, swi: Floats) -> Floats:
    """Timur (1968): K = 8581 φ^4.4 / Swi².

    >>> timur_permeability(np.array([0.2]), np.array([0.25])).round(1)
    array([115.4])
    """
    return 8581 * porosity**4.4 / swi**2


def timur_swi(porosity: Floats, permeability: Floats) -> Floats:
    """The inverse of `timur_permeability`. It passes 1 in tight rock."""
    return np.sqrt(8581 * porosity**4.4 / permeability)


def coates_permeability(porosity: Floats, swi: Floats, constant: float = 100.0) -> Floats:
    """Coates: K = (C φ² (1 - Swi) / Swi)².

    >>> coates_permeability(np.array([0.2]), np.array([0.25]))
    array([144.])
    """
    return (constant * porosity**2 * (1 - swi) / swi) ** 2


def coates_swi(porosity: Floats, permeability: Floats, constant: float = 100.0) -> Floats:
    """The inverse of `coates_permeability`."""
    bound = constant * porosity**2
    return bound / (bound + np.sqrt(permeability))


def buckles_swi(porosity: Floats, shale: Floats, bulk_volume_water: float) -> Floats:
    """Buckles: φ·Swi is constant in one rock type, and here grows with shale as 1 / (1 - Vsh)."""
    return bulk_volume_water / np.maximum(porosity * (1 - shale), bulk_volume_water)
