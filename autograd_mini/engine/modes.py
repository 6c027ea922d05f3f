"""What is being done to the code that is running, for the layers that must behave differently."""

from collections.abc import Callable
from contextvars import ContextVar, copy_context
from typing import Any

# True while a function runs to be differentiated or compiled. Compiled code, which gives plain
# numbers, must then step aside, since any Value that it captures may be the variable.
differentiating: ContextVar[bool] = ContextVar("differentiating", default=False)

# The compiler's record of the function that it is tracing, whose numbers may differ next time.
tracing: ContextVar[Any] = ContextVar("tracing", default=None)


def run_with(
    flag: ContextVar[Any], setting: Any, f: Callable[..., Any], /, *args: Any, **kwargs: Any
) -> Any:
    """Call f with the flag set. Unlike try and finally, this cannot be left half done by Ctrl-C."""
    context = copy_context()
    context.run(flag.set, setting)
    return context.run(f, *args, **kwargs)
