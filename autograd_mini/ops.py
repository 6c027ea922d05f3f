"""The whole table of operations, whose rows stand in engine/ops.py and engine/careful.py."""

from .engine.careful import *  # noqa: F403
from .engine.ops import *  # noqa: F403
