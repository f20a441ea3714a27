"""The explorer as one file, with every answer that its sliders or its lesson can ask for."""

import gzip
import json
from base64 import b64encode
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import product
from math import ceil, prod

from etdtheory.display.explorer.control import Control, Settings, in_order
from etdtheory.display.explorer.page import Explorer
from etdtheory.display.explorer.position import Position
from etdtheory.errors import ProblemError
from etdtheory.problem import PathLike, write_whole
from etdtheory.problem.messages import nearest, shown
from etdtheory.result import Progress

_MOST_FRAMES = 500
_INTERVALS = {1: 50, 2: 10}
"""For so many sliders, the most intervals that each has unless its values are listed."""

Over = Mapping[str, Sequence[str]]
"""The sliders that are to work, each with its values, or with none for the usual ones."""


def write_export(
    explorer: Explorer, over: Over, path: PathLike, progress: Progress | None = None
) -> None:
    """Write the page with its sliders `over`, or else with the steps of its one lesson."""
    sliders = _sliders(explorer, over)
    wanted: list[Settings]
    if sliders:
        if (size := prod(len(slider.stops) for slider in sliders)) > _MOST_FRAMES:
            raise ProblemError(f"--over: that makes {size:,} pictures. The most is {_MOST_FRAMES}.")
        points = product(*(slider.stops for slider in sliders))
        wanted = [dict(zip(over, point, strict=True)) for point in points]
        start = {slider.name: slider.value for slider in sliders}
    else:
        steps = explorer.lessons[0].steps
        start = {name: text for name, text in steps[0].settings.items() if name == "problem"}
        wanted = [start, *(step.settings for step in steps)]
    frames = []
    for done, settings in enumerate(wanted, 1):
        frame = explorer.frame(settings)
        controls = [slider.at(settings).to_data() for slider in sliders]
        frames.append(frame.data(frame.run()) | {"controls": controls})
        if progress:
            progress(done, len(wanted))
    packed = b64encode(gzip.compress(json.dumps(frames).encode(), mtime=0)).decode()
    write_whole(path, explorer.page({"start": start, "frames": packed}))


def _sliders(explorer: Explorer, over: Over) -> list[Control]:
    if not over:
        return []
    position = explorer.frame({}).position
    return [_slider(position, name, values, _INTERVALS[len(over)]) for name, values in over.items()]


def _slider(position: Position, name: str, values: Sequence[str], intervals: int) -> Control:
    """The control with only these stops. One that could be switched off is always on."""
    known = {key: each for key, each in position.controls.items() if each.stops}
    if name not in known:
        untruncated = name == "K" and "truncate" in position.controls
        hint = "Give --truncate too." if untruncated else nearest(name, known)
        raise ProblemError(f"--over: there is no slider {shown(name)} here. {hint}")
    slider = known[name]
    start = slider.ticks[1] if slider.ticks else slider.value
    if not values:
        stride = ceil((len(slider.regular) - 1) / intervals) or 1
        values = [*slider.regular[::stride], *slider.regular[-1:], start]
    else:
        for text in values:
            _ = replace(position, given={name: text}).scene.analysis
    slider = replace(slider, value=start, ticks=None, stops=in_order(name, values))
    return replace(slider, value=slider.stops[slider.nearest_stop])
