"""How the kernel's arrays hold the settings: one after another, or side by side."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from etdtheory.simulator.kernel.memory import Floats
from etdtheory.simulator.kernel.simd import WIDTH, aligned_zeros, unblocked, zero_blocks
from etdtheory.simulator.kernel.vectors import LANES


@dataclass(frozen=True)
class Packing:
    """Side by side, copies of the last setting fill up the last lanes."""

    settings: int
    n: int
    height: int
    """The features in a tile, or 0 if the settings are one after another."""

    @property
    def slots(self) -> int:
        """The length of the kernel's axis of settings."""
        return -(-self.settings // LANES) if self.height else self.settings

    def zero_vectors(self, *shape: int) -> NDArray[Any]:
        """An array for the kernel with a vector for each setting, after the axes of this shape."""
        shape = *shape, self.slots, -(-self.n // WIDTH)
        return _entries(shape, self.height) if self.height else zero_blocks(*shape)

    def zero_numbers(self, *shape: int) -> NDArray[Any]:
        """The same with a number for each setting."""
        return _entries((*shape, self.slots)) if self.height else np.zeros((*shape, self.slots))

    def packed_vectors(self, values: Floats) -> NDArray[Any]:
        """From [run, setting, feature]."""
        packed = self.zero_vectors(len(values))
        if self.height:
            by_slot = values[:, self._filled].reshape(len(values), self.slots, LANES, self.n)
            self._by_lane(packed)[:] = by_slot
        else:
            unblocked(packed, self.n)[:] = values
        return packed

    def packed_numbers(self, values: Floats) -> NDArray[Any]:
        """From […, setting]."""
        if not self.height:
            return values
        packed = self.zero_numbers(*values.shape[:-1])
        packed["values"] = values[..., self._filled].reshape(*packed.shape, LANES)
        return packed

    def vectors(self, packed: NDArray[Any]) -> Floats:
        """As […, setting, feature]."""
        if not self.height:
            return unblocked(packed, self.n)
        shape = *packed.shape[:-2], self.slots * LANES, self.n
        return self._by_lane(packed).reshape(shape)[..., : self.settings, :]

    def numbers(self, packed: NDArray[Any]) -> Floats:
        """As […, setting]."""
        return unblocked(packed["values"], self.settings) if self.height else packed

    @property
    def _filled(self) -> NDArray[np.int64]:
        return np.minimum(np.arange(self.slots * LANES), self.settings - 1)

    def _by_lane(self, tiles: NDArray[Any]) -> Floats:
        """A view as […, slot, lane, feature]."""
        rows = tiles["values"].reshape(*tiles.shape[:-1], tiles.shape[-1] * self.height, LANES)
        return rows[..., : self.n, :].swapaxes(-1, -2)


def _entries(shape: tuple[int, ...], *height: int) -> NDArray[np.void]:
    """Zeros in an array of lanes, or with a height, of tiles."""
    kind = np.dtype([("values", "f8", (*height, LANES))])
    return aligned_zeros(*shape, *height, LANES).reshape(-1).view(kind).reshape(shape)
