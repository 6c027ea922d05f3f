"""Add bytecode for the modules that every visit imports, which would take seconds to compile.

build_site.py runs this in Pyodide, since bytecode suits only the Python that made it.
"""

import py_compile
import sys
from importlib import import_module
from importlib.util import cache_from_source
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile
from zipimport import zipimporter

SITE = Path("/site")
FIRST = ["micropip", "IPython", "comm", "autograd_mini.nn", "autograd_mini.viz"]

sys.path += map(str, SITE.glob("*-any.whl"))
for name in FIRST:
    import_module(name)

additions = {}
for module in list(sys.modules.values()):
    loader = getattr(module, "__loader__", None)
    if isinstance(loader, zipimporter):
        Path("source.py").write_bytes(loader.get_data(module.__file__))
        always_valid = py_compile.PycInvalidationMode.UNCHECKED_HASH
        py_compile.compile("source.py", "code", module.__file__, True, -1, always_valid)
        name = module.__file__.removeprefix(f"{loader.archive}/")
        # Wheels get unpacked. The standard library stays zipped, and has no __pycache__.
        if loader.archive.endswith(".whl"):
            archive, name = loader.archive, cache_from_source(name)
        else:
            archive, name = SITE / "python_stdlib.zip", f"{name}c"
        additions.setdefault(archive, {})[name] = Path("code").read_bytes()

for archive, files in additions.items():
    with ZipFile(archive, "a", ZIP_DEFLATED) as opened:
        for name, content in files.items():
            opened.writestr(name, content)
