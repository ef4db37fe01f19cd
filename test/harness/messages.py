"""Conversion between rclpy messages and plain data."""

import array
from typing import Any

import numpy


def plain(value: Any) -> Any:
    """Turn a message into dicts, lists, numbers and text, as one would write it in YAML."""
    if hasattr(value, "get_fields_and_field_types"):
        return {name: plain(getattr(value, name)) for name in value.get_fields_and_field_types()}
    if isinstance(value, numpy.ndarray | array.array):
        return value.tolist()
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    if isinstance(value, bytes):  # A field of type byte.
        return value[0]
    return value


def to_message(message_type: Any, fields: Any) -> Any:
    """Make a message from a dict, with dicts for nested messages. A message passes through."""
    if message_type is bytes and isinstance(fields, int):
        return bytes([fields])
    if not isinstance(fields, dict):
        return fields
    message = message_type()
    for name, value in fields.items():
        setattr(message, name, to_message(type(getattr(message, name)), value))
    return message
