"""A progress bar that appears only once a run has taken a second."""

import sys
import threading
from typing import Any, Self

from xformcli.engine import Progress
from xformcli.views.terminal import console

DELAY_SECONDS = 1.0


class ProgressBar(Progress):
    def __init__(self) -> None:
        self._lock, self._timer = threading.Lock(), threading.Timer(DELAY_SECONDS, self._appear)
        self._phase, self._done = "Reading", 0
        self._total: int | None = None
        self._bar: Any = None
        self._task: Any = None

    def __enter__(self) -> Self:
        self._timer.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._timer.cancel()
        self._timer.join()
        if self._bar:
            self._bar.stop()

    def _appear(self) -> None:
        from rich import progress

        with self._lock:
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
            self._show_phase()
            self._bar.start()

    def _show_phase(self) -> None:
        if self._task is not None:
            self._bar.remove_task(self._task)
        self._task = self._bar.add_task(self._phase, total=self._total, completed=self._done)

    def start(self, phase: str, total: int | None) -> None:
        with self._lock:
            self._phase, self._total, self._done = phase, total, 0
            if self._bar:
                self._show_phase()

    def advance(self, amount: int) -> None:
        with self._lock:
            self._done += amount
            if self._bar:
                self._bar.advance(self._task, amount)
