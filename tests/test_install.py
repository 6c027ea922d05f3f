"""Which machines are asked to install pygraphviz."""

import runpy
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.tags import cpython_tags, mac_platforms

HOOK = runpy.run_path(str(Path(__file__).parents[1] / "hatch_build.py"))


def glibc(minor, machine="x86_64"):
    return [f"manylinux_2_{older}_{machine}" for older in range(minor, 16, -1)]


@pytest.mark.parametrize(
    ("system", "machine", "abi", "platforms", "expected"),
    [
        ("linux", "x86_64", "cp314", glibc(36), True),
        ("linux", "aarch64", "cp314", glibc(28, "aarch64"), True),
        ("darwin", "arm64", "cp314", mac_platforms((15, 0), "arm64"), True),
        ("win32", "AMD64", "cp314", ["win_amd64"], True),
        ("win32", "ARM64", "cp314", ["win_amd64"], True),  # x64 Python, which Windows emulates
        ("win32", "ARM64", "cp314", ["win_arm64"], False),
        ("win32", "AMD64", "cp314", ["win32"], False),
        ("darwin", "x86_64", "cp314", mac_platforms((10, 15), "x86_64"), False),
        ("linux", "x86_64", "cp314t", glibc(36), False),
        ("linux", "x86_64", "cp314", glibc(27), False),
        ("linux", "x86_64", "cp314", glibc(36, "i686"), False),
        ("linux", "x86_64", "cp314", ["musllinux_1_2_x86_64"], False),
    ],
)
def test_pygraphviz_is_required_just_where_it_has_a_wheel(
    system, machine, abi, platforms, expected
):
    environment = {"sys_platform": system, "platform_machine": machine}
    tags = cpython_tags((3, 14), [abi], platforms)
    found = HOOK["pygraphviz"](tags, HOOK["NEAREST_MARKER"].evaluate(environment))
    markers = [Requirement(text).marker for text in found]
    assert any(marker is None or marker.evaluate(environment) for marker in markers) == expected
