"""A notebook's output that is redrawn as a cell runs, and becomes the player when the cell ends."""

import sys
import time
from collections.abc import Callable
from typing import Any

LEAST_SECONDS = 0.25  # between pictures
SHARE = 0.15  # the most of a run's time that redrawing may take


def notebook() -> Any:
    """IPython's shell, if this is a notebook and not a terminal or a script."""
    shell = sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None
    return shell if getattr(shell, "kernel", None) else None


class Live:
    def __init__(
        self, still: Callable[[], str], player: Callable[[], str], summary: Callable[[], str]
    ) -> None:
        self._still, self._player, self._summary = still, player, summary
        self._handle: Any = None
        self._due = 0.0

    def refresh(self) -> None:
        """Show the latest frame, unless that was done too recently."""
        started = time.perf_counter()
        if (self._handle is None or started >= self._due) and (shell := notebook()):
            opening = self._handle is None
            self._show(self._still())
            if opening:
                shell.events.register("post_run_cell", self.finish)
            self._due = started + max(LEAST_SECONDS, (time.perf_counter() - started) / SHARE)

    def finish(self, result: object = None) -> None:
        """Show the player: in place of this cell's live picture, if it has one."""
        if self._handle is not None:
            notebook().events.unregister("post_run_cell", self.finish)
        try:
            self._show(self._player())
        finally:
            self._handle = None

    def _show(self, markup: str) -> None:
        bundle = {"text/html": markup, "text/plain": self._summary()}
        if self._handle is None:
            self._handle = sys.modules["IPython"].display.display(bundle, raw=True, display_id=True)
        else:
            self._handle.update(bundle, raw=True)
