"""Writes sparkplug_payloads.json with pysparkplug, an independent implementation.

It needs paho-mqtt 1, so run this in an environment of its own: pip install pysparkplug==0.6.1
"""

import json
from pathlib import Path

T = 1_700_000_000_000


def payloads():
    import pysparkplug as psp
    from pysparkplug._protobuf import sparkplug_b_pb2 as pb

    kind = psp.DataType

    def metric(name, datatype, value, alias=None, time=T, **flags):
        return psp.Metric(time, name, datatype, value=value, alias=alias, **flags)

    def birth_number(number):
        return metric("bdSeq", kind.INT64, number)

    def data(seq, *metrics, types=False):
        return psp.DData(T + 1000, seq, metrics).encode(include_dtypes=types)

    def declared(*metrics):
        return psp.DBirth(T, 1, metrics).encode(include_dtypes=True)

    node = (birth_number(7), metric("Node Control/Rebirth", kind.BOOLEAN, False))
    node += (metric("air_temp", kind.DOUBLE, 21.5, 9),)
    yield "node_birth", "NBIRTH/edge", psp.NBirth(T, 0, node).encode(include_dtypes=True)
    yield (
        "birth",
        "DBIRTH/edge/u1",
        declared(
            metric("draught", kind.INT32, -5, 0),
            metric("flue_o2", kind.FLOAT, 3.5, 1),
            metric("flue_temp", kind.DOUBLE, 131.25, 2),
            metric("mill_on", kind.BOOLEAN, True, 3),
            metric("Gas/CO", kind.UINT16, 40, 4),
        ),
    )
    yield (
        "birth_swapped",
        "DBIRTH/edge/u1",
        declared(metric("flue_o2", kind.DOUBLE, 3.5, 2), metric("flue_temp", kind.FLOAT, 131.25, 1)),
    )
    yield "other_birth", "DBIRTH/edge/u2", declared(metric("flue_o2", kind.FLOAT, 5.0, 20))
    later = {"time": T + 1000}
    o2, temp = metric(None, kind.FLOAT, 4.25, 1, **later), metric(None, kind.DOUBLE, 140.5, 2, **later)
    yield "data", "DDATA/edge/u1", data(2, o2, temp)
    yield "after_gap", "DDATA/edge/u1", data(9, o2)
    yield "by_alias", "DDATA/edge/u1", data(2, metric(None, kind.INT32, -12, 0, **later))
    yield "by_name", "DDATA/edge/u1", data(3, metric("draught", kind.INT32, -12, 0, **later))
    yield (
        "zero_and_null",
        "DDATA/edge/u1",
        data(
            2,
            metric(None, kind.FLOAT, 0.0, 1, **later),
            metric(None, kind.DOUBLE, None, 2, is_null=True, **later),
        ),
    )
    old = (metric(None, kind.FLOAT, 2.0 + n, 1, T - 60_000 + n, is_historical=True) for n in (0, 1))
    yield "backfill", "DDATA/edge/u1", data(2, *old, o2)
    for datatype in (kind.INT8, kind.INT16, kind.INT32, kind.INT64):
        yield datatype.name, "DDATA/edge/u1", data(2, metric("draught", datatype, -128), types=True)
    yield "UINT32", "DDATA/edge/u1", data(2, metric("draught", kind.UINT32, 2**32 - 12), types=True)
    yield (
        "laboratory",
        "DBIRTH/edge/u1",
        declared(
            metric("sample", kind.STRING, "S-17"),
            metric("ash", kind.STRING, "10.5"),
            metric("Mar", kind.DOUBLE, 8.0),
        ),
    )
    yield "device_death", "DDEATH/edge/u1", psp.DDeath(T + 5000, 2).encode()
    yield "death", "NDEATH/edge", psp.NDeath(T - 1, birth_number(7)).encode(include_dtypes=True)
    yield "old_death", "NDEATH/edge", psp.NDeath(T - 1, birth_number(6)).encode(include_dtypes=True)
    rebirth = metric("Node Control/Rebirth", kind.BOOLEAN, True, time=None)
    yield "rebirth", "NCMD/edge", psp.NCmd(T, (rebirth,)).encode(include_dtypes=True)

    # pysparkplug's own classes have no properties or templates; its copy of the schema does.
    rich = pb.Payload(timestamp=T, seq=1)
    hot = rich.metrics.add(name="flue_temp", alias=2, datatype=kind.DOUBLE, double_value=212.0)
    hot.properties.keys.append("engUnit")
    hot.properties.values.add(type=kind.STRING, string_value="°F")
    analyser = rich.metrics.add(name="Analyser", alias=5, datatype=19)
    analyser.template_value.metrics.add(name="O2", datatype=kind.FLOAT, float_value=3.0)
    yield "rich_birth", "DBIRTH/edge/u1", rich.SerializeToString()
    rich = pb.Payload(timestamp=T + 1000, seq=2)
    failed = rich.metrics.add(alias=2, double_value=32.0)
    failed.properties.keys.append("Quality")
    failed.properties.values.add(type=kind.INT32, int_value=500)
    rich.metrics.add(alias=5).template_value.metrics.add(name="O2", float_value=4.0)
    yield "rich_data", "DDATA/edge/u1", rich.SerializeToString()


if __name__ == "__main__":
    rows = (f'"{name}": {json.dumps([f"spBv1.0/plant/{to}", raw.hex()])}' for name, to, raw in payloads())
    Path(__file__).with_name("sparkplug_payloads.json").write_text("{\n" + ",\n".join(rows) + "\n}\n")
