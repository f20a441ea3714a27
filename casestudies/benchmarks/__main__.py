"""Run the benchmarks, or those named, and print a Markdown table."""

import pkgutil
import sys
from importlib import import_module

from casestudies import benchmarks
from casestudies.benchmarks.measure import Row


def _line(row: Row) -> str:
    ratio = f"{'≥ ' if row.lower_bound else ''}{row.ratio:.3g}×"
    goal = ""
    if row.goal is not None:
        goal = f"{row.goal:.3g}×, {'met' if row.ratio >= row.goal else '**missed**'}"
    costs = [f"{float(f'{cost:.3g}'):,g} {row.unit}" for cost in (row.ours, row.theirs)]
    return "| " + " | ".join([row.work, row.baseline, *costs, ratio, goal]) + " |"


def main() -> None:
    found = [module.name for module in pkgutil.iter_modules(benchmarks.__path__)]
    print("| Work | Baseline | Ours | Baseline's | Ratio | Goal |\n|---|---|---|---|---|---|")
    for name in sys.argv[1:] or [name for name in found if name != "__main__"]:
        topic = import_module(f"{benchmarks.__name__}.{name}")
        for row in topic.run() if hasattr(topic, "run") else ():
            print(_line(row), flush=True)


if __name__ == "__main__":
    main()
