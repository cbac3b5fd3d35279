"""Plain data and arrays as MessagePack: the form of all stored state. Nothing in it is executable."""

from typing import Any

import msgspec
import numpy as np

from softsense.columns import factorise

_NUMBERS, _TEXT = 1, 2


def _pack_array(value: Any) -> Any:
    if isinstance(value, np.generic):
        return value.item()
    if not isinstance(value, np.ndarray):
        raise TypeError(f"{type(value).__name__} is neither plain data nor an array")
    if value.dtype == object:
        words, codes = factorise(value)
        narrow = codes.astype(np.min_scalar_type(len(words)))
        return msgspec.msgpack.Ext(_TEXT, _encoder.encode((words, narrow)))
    return msgspec.msgpack.Ext(_NUMBERS, _encoder.encode((value.dtype.str, value.shape, value.tobytes())))


def _unpack_array(code: int, data: memoryview) -> Any:
    if code == _TEXT:
        words, codes = _decoder.decode(data)
        return np.array(words, dtype=object)[codes]
    dtype, shape, raw = _decoder.decode(data)
    return np.frombuffer(raw, dtype).reshape(shape).copy()


_encoder = msgspec.msgpack.Encoder(enc_hook=_pack_array)
_decoder = msgspec.msgpack.Decoder(ext_hook=_unpack_array)


def pack(value: Any) -> bytes:
    return _encoder.encode(value)


def unpack(data: bytes) -> Any:
    """The inverse of `pack`, except that tuples come back as lists.

    >>> unpack(pack({"x": np.array([1.5]), "y": np.array(["a", None], dtype=object)}))
    {'x': array([1.5]), 'y': array(['a', None], dtype=object)}
    """
    return _decoder.decode(data)
