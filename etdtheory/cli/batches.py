"""What the commands that run many settings share: lists of values, and where runs are made."""

from concurrent.futures import Executor
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from typing import Annotated, Any

from etdtheory.cli.options import OptionGroup, option
from etdtheory.cli.output import note


@dataclass(frozen=True)
class Workers(OptionGroup):
    threads: Annotated[int | None, option("--threads", "N", "One per core by default.")] = None
    scheduler: Annotated[
        str | None, option("--scheduler", "ADDRESS", "Run on this Dask cluster.")
    ] = None
    wait: Annotated[
        float, option("--wait", "SECONDS", "How long the cluster may have no workers.")
    ] = 15

    def executor(self) -> AbstractContextManager[Executor | None]:
        from etdtheory.simulator.cluster import dask_executor

        return dask_executor(self.scheduler, self.wait, note) if self.scheduler else nullcontext()


def listed(text: str) -> list[Any]:
    items = [item.strip() for item in text.strip().strip("[]").rstrip(", ").split(",")]
    return [None if item.lower() == "none" else item for item in items]
