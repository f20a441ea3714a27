"""NumPy's .npy and .npz files, read within the limits and never with pickles."""

import warnings
import zipfile
from collections.abc import Mapping
from math import prod
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.lib import format as npy
from numpy.typing import NDArray
from scipy import sparse

from etdtheory.errors import ProblemError
from etdtheory.problem import limits
from etdtheory.problem.messages import shown

_MEMBERS = 10_000


def read_npy(path: Path) -> NDArray[Any]:
    with path.open("rb") as file:
        return _array(file, path.stat().st_size, "the array")


def read_npz(path: Path) -> dict[str, NDArray[Any]]:
    with path.open("rb") as file:
        try:
            with zipfile.ZipFile(file) as archive:
                members = archive.infolist()
                check_size(sum(member.file_size for member in members))
                if len(members) > _MEMBERS:
                    raise ProblemError(f"an .npz file may hold {_MEMBERS:,} arrays at most.")
                arrays = {}
                for member in members:
                    name = member.filename.removesuffix(".npy")
                    with archive.open(member) as stream:
                        arrays[name] = _array(stream, member.file_size, shown(name))
                return arrays
        except (ProblemError, MemoryError):
            raise
        except Exception as error:  # Each decompressor has exceptions of its own.
            raise ProblemError(f"not a sound .npz file ({shown(str(error))}).") from None


def check_size(size: int) -> None:
    if size > limits.ARRAY_BYTES:
        raise ProblemError(
            f"it unpacks to {size / 2**30:,.1f} GB, and the limit is {limits.ARRAY_BYTES >> 30} GB."
        )


def _array(stream: IO[bytes], size: int, name: str) -> NDArray[Any]:
    """The header is checked first, since NumPy allocates whatever it claims."""
    check_size(size)
    try:
        with warnings.catch_warnings(action="ignore"):
            first = npy.read_magic(stream) == (1, 0)
            read_header = npy.read_array_header_1_0 if first else npy.read_array_header_2_0
            shape, _, dtype = read_header(stream)
            if dtype.hasobject:
                raise ProblemError(
                    f"{name} holds pickled Python objects, which are never loaded. "
                    "Save arrays of numbers or text, or use Problem.save."
                )
            if prod(max(length, 1) for length in shape) * max(dtype.itemsize, 1) > size:
                raise ProblemError(f"{name} claims the shape {shown(shape)}, but is cut short.")
            stream.seek(0)
            return npy.read_array(stream, allow_pickle=False)
    except (ProblemError, MemoryError):
        raise
    except Exception as error:  # A damaged header fails in Python's own tokenizer or parser.
        raise ProblemError(f"{name} is not in NumPy's format ({shown(str(error))}).") from None


def sparse_from_parts(where: str, parts: Mapping[str, Any]) -> sparse.csr_array:
    """A matrix from the arrays that `scipy.sparse.save_npz` writes, with every index checked."""
    try:
        kind = np.asarray(parts["format"]).astype(str).item()
        shape = tuple(int(length) for length in parts["shape"])
        if len(shape) != 2 or max(shape) > limits.ENTRIES:
            raise ValueError(f"its shape is {shape}")
        for part in parts.keys() & {"data", "indices", "indptr", "coords", "row", "col", "offsets"}:
            array = np.asarray(parts[part])
            kinds = "biuf" if part == "data" else "iu"
            if (array.size and array.dtype.kind not in kinds) or array.dtype == np.float16:
                raise ValueError(f"{part} has the type {array.dtype}")
        if kind == "coo":
            coordinates = parts["coords"] if "coords" in parts else (parts["row"], parts["col"])
            matrix = sparse.coo_array((parts["data"], tuple(coordinates)), shape=shape)
        elif kind == "dia":
            if np.abs(parts["offsets"], dtype=float).max(initial=0) > max(shape):
                raise ValueError("a diagonal lies outside it")
            matrix = sparse.dia_array((parts["data"], parts["offsets"]), shape=shape)
        elif kind in ("csr", "csc", "bsr"):
            make = getattr(sparse, f"{kind}_array")
            matrix = make((parts["data"], parts["indices"], parts["indptr"]), shape=shape)
            if any(size % block for size, block in zip(shape, matrix.data.shape[1:], strict=False)):
                raise ValueError("its blocks do not fill it")
            if (np.diff(matrix.indptr) < 0).any():
                raise ValueError("indptr must not fall")
            matrix.check_format()
        else:
            raise ValueError(f"its format is {kind}")
        return sparse.csr_array(matrix)
    except (KeyError, ValueError, TypeError, ArithmeticError, AttributeError) as error:
        raise ProblemError(f"{where} is not a sound sparse matrix ({shown(str(error))}).") from None
