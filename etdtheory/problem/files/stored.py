"""Problem files: a problem's keys written as TOML, JSON or NPZ, and read back.

What plain lists cannot hold is a tagged table:

    {"@dtype": "float32", "values": …}      floats of a narrower type, or an infinity
    {"@sparse": {format, shape, data, …}}   a matrix, in the parts that SciPy saves
    {"@array": name}                        in an NPZ, another of its arrays

In an NPZ, an array is stored under its key, and the other keys are JSON in the array `json`.
"""

import json
import re
import tomllib
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse

from etdtheory.errors import ProblemError
from etdtheory.problem import limits
from etdtheory.problem.files.disk import (
    PathLike,
    as_path,
    decoded,
    read_bytes,
    whole_file,
    write_whole,
)
from etdtheory.problem.files.numpy_files import read_npz, sparse_from_parts
from etdtheory.problem.messages import plain_spelling, shown, unexpected
from etdtheory.problem.values.draft import POLICIES, Draft
from etdtheory.problem.values.names import is_missing, key_text
from etdtheory.problem.values.numbers.expressions import float_or_text
from etdtheory.problem.values.parameters import Parameter

SUFFIXES = (".toml", ".json", ".npz")
Arrays = dict[str, Any]
_TAGS = ({"@array"}, {"@sparse"}, {"@dtype", "values"})
# Python's TOML reader needs memory in the square of such a key's length.
_KEY_PART = r"""[\w-]++|"(?:[^"\\\n]|\\.){0,200}+"|'[^'\n]{0,200}+'"""
_LONG_DOTTED_KEY = re.compile(rf"(?:\.[ \t]*+(?:{_KEY_PART})[ \t]*+){{{limits.NESTING}}}")


def read_keys(path: Path) -> Any:
    """The keys in a file that ends in one of `SUFFIXES`."""
    if (suffix := path.suffix.lower()) != ".npz":
        text = decoded(read_bytes(path, suffix))
        keys = parse(text, suffix)
        return _decoded(keys, {}, 0) if '"@' in text else keys
    return keys_from_arrays(read_npz(path))


def keys_from_arrays(stored: Mapping[str, Any]) -> Any:
    """The keys in the arrays of an NPZ, for `Problem.from_keys`."""
    arrays = dict(stored)
    for key, array in stored.items():
        # A stored policy means what a list does, whichever type NumPy gave it.
        integers = array.ndim == 1 and array.dtype.kind in "iu"
        if integers and plain_spelling(key) in (*POLICIES, "behaviour"):
            arrays[key] = array.tolist()
    if "json" not in arrays:
        return arrays
    packed = arrays.pop("json")
    if packed.shape or packed.dtype.kind != "S" or packed.nbytes > limits.FILE_BYTES[".json"]:
        raise unexpected("json", packed, "the keys as Problem.save writes them")
    keys = _decoded(parse(packed.item().decode(errors="replace"), ".json"), arrays, 0)
    return keys | arrays if isinstance(keys, dict) else keys


def _decoded(value: object, arrays: Arrays, depth: int) -> Any:
    """Takes the arrays that it uses out of `arrays`."""
    if not isinstance(value, dict | list) or depth > limits.NESTING:
        return value
    if isinstance(value, list):
        return [_decoded(x, arrays, depth + 1) if type(x) in (dict, list) else x for x in value]
    table = {key: _decoded(item, arrays, depth + 1) for key, item in value.items()}
    try:
        if table.keys() == {"@array"}:
            return arrays.pop(table["@array"])
        if table.keys() == {"@sparse"}:
            return sparse_from_parts("a sparse matrix", table["@sparse"])
        if table.keys() == {"@dtype", "values"}:
            kind = {f"float{bits}": f"f{bits // 8}" for bits in (16, 32, 64)}[table["@dtype"]]
            with np.errstate(over="ignore"):
                return np.array(table["values"], dtype=kind)[()]
    except ProblemError:
        raise
    except (KeyError, ValueError, TypeError, OverflowError):
        raise ProblemError(f"the tagged table {shown(value)} is damaged.") from None
    return table


def keys_to_arrays(draft: Draft) -> Arrays:
    """A problem's draft as the arrays of an NPZ. None needs a pickle."""
    arrays = {key: value for key, value in draft.items() if isinstance(value, np.ndarray)}
    rest = {key: value for key, value in _versioned(draft).items() if key not in arrays}
    packed = json.dumps(_encoded(rest, arrays)).encode()
    return arrays | {"json": np.array(packed)}


def _versioned(draft: Draft) -> dict[str, Any]:
    return {"format": limits.FORMAT, "name": "", **draft}


def write_keys(draft: Draft, path: PathLike) -> None:
    if (suffix := as_path(path).suffix.lower()) not in SUFFIXES:
        raise unexpected("the file name's ending", suffix, ".toml, .json or .npz")
    if suffix == ".npz":
        arrays = keys_to_arrays(draft)
        _check_fits(path, arrays["json"].nbytes, limits.FILE_BYTES[".json"], "Use NumPy arrays.")
        size = sum(array.nbytes + 256 for array in arrays.values())
        _check_fits(path, size, limits.ARRAY_BYTES, "Keep the code that builds it.")
        with whole_file(path, "problem") as file:
            np.savez(file, **arrays)
        return
    content = keys_as_text(draft, suffix).encode()
    _check_fits(path, len(content), limits.FILE_BYTES[suffix], "Save it as .npz.")
    write_whole(path, content, "problem")


def keys_as_text(draft: Draft, suffix: str) -> str:
    """What a .toml or .json file holds."""
    plain = _encoded(_versioned(draft), None)
    if suffix == ".json":
        entries = (f"  {_json(key)}: {_by_lines(x, _json, '  ')}" for key, x in plain.items())
        return "{\n" + ",\n".join(entries) + "\n}\n"
    return "".join(f"{key} = {_by_lines(x, as_toml, '')}\n" for key, x in plain.items())


def _check_fits(path: PathLike, size: int, limit: int, advice: str) -> None:
    if size > limit:
        raise ProblemError(
            f"Cannot write {path}: it would take {size >> 20:,} MB, and only {limit >> 20:,} MB "
            f"can be read back. {advice}"
        )


def _encoded(value: Any, arrays: Arrays | None) -> Any:
    """JSON data. Given `arrays`, it puts arrays there and leaves their names."""
    if is_missing(value):
        return None
    if isinstance(value, Parameter):
        value = vars(value)
    if isinstance(value, dict):
        table = {key_text(k): _encoded(x, arrays) for k, x in value.items() if not is_missing(x)}
        # A space after a name changes nothing, and keeps a user's table from being read as a tag.
        return {f"{name} ": x for name, x in table.items()} if table.keys() in _TAGS else table
    if isinstance(value, list):
        return [_encoded(item, arrays) for item in value]
    if sparse.issparse(value):
        parts = {part: getattr(value, part) for part in ("format", "indptr", "indices", "data")}
        return {"@sparse": _encoded(parts | {"shape": list(value.shape)}, arrays)}
    if isinstance(value, np.ndarray) and arrays is not None:
        arrays[name := f"array.{len(arrays)}"] = value
        return {"@array": name}
    if isinstance(value, np.ndarray | np.generic) and value.dtype.kind in "biuf":
        if value.dtype.kind != "f":
            return (value.astype(int) if value.dtype == bool else value).tolist()
        values = value.astype(np.float64).tolist()
        values = values if np.isfinite(value).all() else _encoded(values, None)
        return values if value.itemsize >= 8 else {"@dtype": value.dtype.name, "values": values}
    if isinstance(value, float) and value == -np.inf:
        return {"@dtype": "float64", "values": "-inf"}
    if isinstance(value, float) or (isinstance(value, int) and abs(value) < 2**63):
        return value
    return str(value)


def _by_lines(value: object, text: Callable[[object], str], indent: str) -> str:
    """A line for each row or record."""
    if isinstance(value, list) and value and isinstance(value[0], list | dict):
        return "[\n" + ",\n".join(f"{indent}  {text(row)}" for row in value) + f"\n{indent}]"
    return text(value)


def _json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)


def as_toml(value: object) -> str:
    if isinstance(value, list):
        return f"[{', '.join(map(as_toml, value))}]"
    if isinstance(value, dict):
        keys = (key if re.fullmatch(r"[A-Za-z0-9_-]+", key) else as_toml(key) for key in value)
        pairs = (f"{key} = {as_toml(x)}" for key, x in zip(keys, value.values(), strict=True))
        return f"{{ {', '.join(pairs)} }}"
    if value is None:
        raise ProblemError("TOML cannot hold a list with a gap. Save the problem as .json.")
    # TOML's scalars are JSON's, except that this control character needs an escape.
    return _json(value).replace("\x7f", "\\u007f")


def parse(text: str, kind: str) -> Any:
    """The data in TOML or JSON text."""
    try:
        if kind == ".toml":
            if _LONG_DOTTED_KEY.search(text):
                raise RecursionError
            return tomllib.loads(text, parse_float=float_or_text)
        return json.loads(text, parse_float=float_or_text, object_pairs_hook=_without_repeats)
    except RecursionError:
        raise ProblemError(limits.TOO_DEEP) from None
    except ProblemError:
        raise
    except (tomllib.TOMLDecodeError, json.JSONDecodeError) as error:
        raise ProblemError(f"not valid {kind[1:].upper()}: {error}.{_fault(text, error)}") from None
    except ValueError:
        raise ProblemError(limits.TOO_LONG) from None


def read_inline_table(where: str, text: str) -> dict[str, Any]:
    """A table by name, as it is typed in an option."""
    try:
        return parse(f"value = {text}", ".toml")["value"]
    except ProblemError:
        raise unexpected(where, text, 'a table such as {left = 0.5, right = "1/3"}') from None


def _fault(text: str, error: ValueError) -> str:
    """The text at which a parser stopped, with invisible characters shown, and the likely cure."""
    place = re.search(r"line (\d+),? column (\d+)", str(error))
    if not place or not text.strip():
        return ""
    line, column = text.split("\n", int(place[1]))[int(place[1]) - 1], int(place[2]) - 1
    cure = ""
    if re.match(r"\.\d|,\d", line[column:]):
        cure = " Write decimals with a digit on each side of a point, as in 0.5."
    elif re.match(r"\s*(?:[-/*+^(“”‘’]|[A-Za-z])", line[column:]):
        cure = ' Names and fractions go in straight quotes, as in "1/3".'
    return f" It reads {shown(line[max(column - 20, 0) : column + 20])}.{cure}"


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    table = dict(pairs)
    if len(table) < len(pairs):
        seen: set[str] = set()
        for key, _ in pairs:
            if key in seen:
                raise ProblemError(f"the key {shown(key)} appears twice in one table. Keep one.")
            seen.add(key)
    return table
