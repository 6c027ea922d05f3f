"""Training: fit, the update rules, tables of data and checkpoints."""

from .. import nn as nn  # that front door gathers names from here, so it must start loading first
