"""Units and their spellings."""


def conversion(unit: str, target: str) -> tuple[float, float]:
    """The scale and offset from `unit` to `target`. Raises `SoftsenseError` when there is none."""
    raise NotImplementedError
