"""One control: what the page draws of it, and how the text that it sends back is read."""

from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np
from flint import fmpq

from etdtheory.errors import ProblemError
from etdtheory.formatting import exact_text
from etdtheory.problem import read_exact, read_flag, read_number
from etdtheory.problem.messages import nearest, shown

Settings = Mapping[str, str]
"""The controls that have been moved, by name. Any other stays where it starts, exactly."""

OFF = "off"


@dataclass(frozen=True)
class Control:
    """A slider if it has `stops`, a list if it has `choices`, and a tick box if it has `ticks`."""

    name: str
    label: str
    group: str
    meaning: str
    value: str
    stops: tuple[str, ...] = ()
    regular: tuple[str, ...] = ()
    """The stops, apart from one that is there only because the slider starts at it."""
    choices: tuple[tuple[str, str], ...] = ()
    """Each value with its label."""
    ticks: tuple[str, str] | None = None
    """The value with the box empty, and the one that ticking it sets."""
    error: str | None = None
    """Why `value`, which is then as it was typed, cannot be read."""

    @property
    def is_off(self) -> bool:
        return self.ticks is not None and self.value == self.ticks[0]

    @property
    def nearest_stop(self) -> int:
        if not self.stops or self.error or self.is_off:
            return 0
        stops = np.array([read_number(self.name, stop) for stop in self.stops])
        return int(np.abs(stops - read_number(self.name, self.value)).argmin())

    def to_data(self) -> dict[str, Any]:
        return asdict(replace(self, regular=())) | {"stop": self.nearest_stop, "off": self.is_off}

    def at(self, settings: Settings) -> "Control":
        """The control with the value that the settings give it, in one spelling."""
        if (text := settings.get(self.name)) is None:
            return self
        try:
            return replace(self, value=self._read(text.strip()))
        except ProblemError as error:
            return replace(self, value=text, error=str(error))

    def _read(self, text: str) -> str:
        if text.lower() in (OFF, "false") and OFF in (*(self.ticks or ()), *dict(self.choices)):
            return OFF
        if self.choices:
            known = dict(self.choices)
            by_label = {label.lower(): key for key, label in self.choices}
            if (text := text.lower()) not in known | by_label:
                raise ProblemError(
                    f"{self.name}: there is no {shown(text)}. {nearest(text, known)}"
                )
            return text if text in known else by_label[text]
        if not self.stops:
            return str(read_flag(self.name, text)).lower()
        return exact_text(read_exact(self.name, text))


def slider(
    name: str, label: str, group: str, meaning: str, start: fmpq, stops: Iterable[float]
) -> Control:
    value, regular = exact_text(start), in_order(name, [f"{stop:.6g}" for stop in stops])
    return Control(name, label, group, meaning, value, in_order(name, [value, *regular]), regular)


def in_order(name: str, numbers: Iterable[str]) -> tuple[str, ...]:
    """Each number once, from the least, in the spelling of `exact_text`."""
    return tuple(map(exact_text, sorted({read_exact(name, text) for text in numbers})))
