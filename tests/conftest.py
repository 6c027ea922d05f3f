import signal

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True)
settings.load_profile("seeded")
signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job would ignore Ctrl-C


@pytest.fixture
def python_runs(monkeypatch):
    """Gains an item for each call under jit that runs the function in Python, not machine code."""
    from autograd_mini.compiler.rehearsal import Memory

    runs, call = [], Memory.call
    monkeypatch.setattr(Memory, "call", lambda *arguments: runs.append(1) or call(*arguments))
    return runs
