"""The parts of Sparkplug B's protobuf schema that a consuming host reads, from the specification's numbers.

Text is declared as bytes, so that a name in another encoding does not spoil its whole payload.
"""

from typing import Any

from google.protobuf import descriptor_pb2, descriptor_pool, message_factory

_VALUES = (
    "uint32 int_value",
    "uint64 long_value",
    "float float_value",
    "double double_value",
    "bool boolean_value",
    "bytes string_value",
)
_SCHEMA: dict[str, dict[int, str]] = {
    "Payload": {1: "uint64 timestamp", 2: "Metric[] metrics", 3: "uint64 seq", 4: "bytes uuid"},
    "Metric": {
        1: "bytes name",
        2: "uint64 alias",
        3: "uint64 timestamp",
        4: "uint32 datatype",
        5: "bool is_historical",
        7: "bool is_null",
        9: "bytes properties",  # A PropertySet, parsed only where there is one.
        **dict(enumerate(_VALUES, 10)),
        18: "Template template_value",
    },
    "Template": {2: "Metric[] metrics", 5: "bool is_definition"},
    "PropertySet": {1: "bytes[] keys", 2: "Property[] values"},
    "Property": dict(enumerate(_VALUES, 3)),
}


def _classes() -> dict[str, Any]:
    kinds = descriptor_pb2.FieldDescriptorProto
    file = descriptor_pb2.FileDescriptorProto(name="sparkplug_b.proto")
    for name, fields in _SCHEMA.items():
        message = file.message_type.add(name=name)
        for number, declaration in fields.items():
            kind, field_name = declaration.split()
            label = kinds.LABEL_REPEATED if kind.endswith("[]") else kinds.LABEL_OPTIONAL
            field = message.field.add(name=field_name, number=number, label=label)
            kind = kind.removesuffix("[]")
            if kind in _SCHEMA:
                field.type, field.type_name = kinds.TYPE_MESSAGE, f".{kind}"
            else:
                field.type = getattr(kinds, f"TYPE_{kind.upper()}")
            if field_name.endswith("_value"):
                field.oneof_index = 0
                if not message.oneof_decl:
                    message.oneof_decl.add(name="value")
    pool = descriptor_pool.DescriptorPool()
    pool.Add(file)
    return {name: message_factory.GetMessageClass(pool.FindMessageTypeByName(name)) for name in _SCHEMA}


_CLASSES = _classes()
Payload, PropertySet = _CLASSES["Payload"], _CLASSES["PropertySet"]

SIGNED_BITS = {1: 8, 2: 16, 3: 32, 4: 64}
FLOAT_FIELDS = {9: "float_value", 10: "double_value"}
BOOLEAN = 11
TEMPLATE = 19
