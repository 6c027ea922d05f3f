"""When tracing is worth its cost, and how the user hears that it is not."""

import sys
import warnings

# What a trace costs from the allowance. A new shape of arguments is likeliest to come again.
SHAPE, BRANCH, STATE = 1, 1, 4
ALLOWANCE = 16
OVERHEAD = 0.2  # the share of uncompiled time that may go on trying again
PATIENCE = 10  # uncompiled calls in a row, before the user is told


class UncompiledWarning(UserWarning):
    """A function under `jit` gives the right answers, but without the speed."""


class Budget:
    """Tracing runs up a debt in seconds, which compiled calls pay off with the time they save."""

    def __init__(self, name: str) -> None:
        self.debt, self._allowance, self._name = 0.0, ALLOWANCE, name
        self._debt_then, self._misses, self._has_warned, self._reason = 0.0, 0, False, ""

    def allows_tracing(self) -> bool:
        if self.debt < self._debt_then:  # a call has run compiled since the last one that did not
            self._misses = 0
        if self.debt <= 0:
            self.debt, self._allowance = 0.0, ALLOWANCE
        return self._allowance > 0

    def charge(self, cost: int, reason: str) -> None:
        self._allowance, self._reason = self._allowance - cost, reason

    def failed(self, reason: str) -> None:
        """A trace was no good. Once may be chance, as when a cache is filled on first use."""
        self.charge(STATE - 1, reason)
        self.missed(0.0, PATIENCE // 2)

    def traced(self, seconds: float, plain: float) -> None:
        """A trace that is slow beside the function, as when it reaches much data, costs more."""
        self._allowance -= int(seconds / (0.02 + 20 * plain))

    def is_losing(self) -> bool:
        return self._misses >= PATIENCE

    def spend(self, seconds: float) -> None:
        self._debt_then = self.debt = self.debt + seconds

    def missed(self, seconds: float, weight: int = 1) -> None:
        """A call took this long uncompiled."""
        self.spend(-OVERHEAD * seconds)
        self._misses += weight
        if self.is_losing() and not self._has_warned:
            self._has_warned, level = True, 1
            while sys._getframe(level - 1).f_globals.get("__package__") == __package__:
                level += 1
            message = f"{self._name} runs uncompiled, since {self._reason.rstrip('.')}."
            warnings.warn(message, UncompiledWarning, stacklevel=level)
