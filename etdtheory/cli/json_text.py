"""Strict JSON in ASCII, with a key to a line and each array on one."""

import json
from typing import Any

import orjson


def json_text(value: Any, indent: str = "") -> str:
    inner = indent + "  "
    if isinstance(value, dict) and value:
        lines = [f"{json.dumps(str(k))}: {json_text(item, inner)}" for k, item in value.items()]
        return _bracketed("{", lines, "}", indent)
    if isinstance(value, list) and value and isinstance(value[0], dict):
        return _bracketed("[", [json_text(item, inner) for item in value], "]", indent)
    if _holds_floats(value):
        # orjson writes floats ten times as fast, but neither ASCII alone nor a 128-bit seed.
        return orjson.dumps(value, option=orjson.OPT_SERIALIZE_NUMPY).decode()
    return json.dumps(value, allow_nan=False, separators=(",", ":"))


def _holds_floats(value: Any) -> bool:
    while isinstance(value, list) and value:
        value = value[0]
    return isinstance(value, float)


def _bracketed(opening: str, lines: list[str], closing: str, indent: str) -> str:
    between = f",\n{indent}  "
    return f"{opening}\n{indent}  {between.join(lines)}\n{indent}{closing}"
