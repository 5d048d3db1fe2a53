"""A progress bar that appears only once a run has taken a second."""

import sys
import threading
from typing import Self

from rich import progress

from xformcli.engine import Progress
from xformcli.views.terminal import console

DELAY_SECONDS = 1.0


class ProgressBar(Progress):
    def __init__(self) -> None:
        self._bar = progress.Progress(
            progress.TextColumn("{task.description}"),
            progress.BarColumn(),
            progress.DownloadColumn(),
            progress.TransferSpeedColumn(),
            progress.TimeRemainingColumn(),
            console=console(sys.stderr),
            transient=True,
            redirect_stdout=False,
            redirect_stderr=False,
        )
        self._task = self._bar.add_task("Reading", total=None)
        self._timer = threading.Timer(DELAY_SECONDS, self._bar.start)

    def __enter__(self) -> Self:
        self._timer.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._timer.cancel()
        self._timer.join()
        self._bar.live.stop()

    def start(self, phase: str, total: int | None) -> None:
        # A new task, since rich cannot take a total away. The old one may still be advanced.
        self._bar.update(self._task, visible=False)
        self._task = self._bar.add_task(phase, total=total)

    def advance(self, amount: int) -> None:
        self._bar.advance(self._task, amount)
