"""Ask for pygraphviz only where it has a wheel, since its source needs Graphviz to build.

A marker cannot tell Alpine, old glibc, or 32-bit or free-threaded Python from their neighbours.
An install from a clone or a git URL runs this file in the user's own Python, which can.
"""

from hatchling.metadata.plugin.interface import MetadataHookInterface
from packaging.markers import Marker
from packaging.tags import sys_tags

PYGRAPHVIZ = "pygraphviz>=2,<3"
WHEELS = {
    "macosx_11_0_arm64",
    "macosx_11_0_x86_64",
    "manylinux_2_28_aarch64",
    "manylinux_2_28_x86_64",
    "win_amd64",
}
NEAREST_MARKER = Marker(
    "sys_platform == 'darwin' or (sys_platform == 'win32' and platform_machine == 'AMD64') or "
    "(sys_platform == 'linux' and (platform_machine == 'x86_64' or platform_machine == 'aarch64'))"
)


def pygraphviz(tags, marker_matches):
    """The marker wherever it is right, so that a wheel built there suits other machines too."""
    has_wheel = any(tag.abi == "abi3" and tag.platform in WHEELS for tag in tags)
    if has_wheel == marker_matches:
        return [f"{PYGRAPHVIZ}; {NEAREST_MARKER}"]
    return [PYGRAPHVIZ] if has_wheel else []


class Dependencies(MetadataHookInterface):
    def update(self, metadata):
        optional = pygraphviz(sys_tags(), NEAREST_MARKER.evaluate())
        metadata["dependencies"] = [*self.config["dependencies"], *optional]
