"""Build a static JupyterLite site, in which students run the notebooks with nothing installed.

Put the folder on any web server. Once served, it needs no other host.
"""

import argparse
import hashlib
import importlib.util
import json
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

HERE = Path(__file__).resolve().parent
ROOT = HERE.parent

# What the kernel needs, and what autograd_mini can use, in the versions that Pyodide lists.
LISTED = ["micropip", "ipython", "jedi", "tqdm", "sympy"]
# Pyodide does not list the first two, and the NumPy that it lists has no browser wheel on PyPI.
OTHERS = ["comm~=0.2.3", "graphviz~=0.21.0", "numpy~=2.6.0"]
# Many servers do not know that .mjs is JavaScript, and browsers then refuse to run it.
RUNTIME = {
    "pyodide/pyodide.mjs": "pyodide.js",
    "pyodide/pyodide.asm.mjs": "pyodide.asm.js",
    "pyodide/pyodide.asm.wasm": "pyodide.asm.wasm",
    "pyodide/python_stdlib.zip": "python_stdlib.zip",
    "@viz-js/viz/dist/viz.js": "viz.js",
}


def run(*command, cwd):
    done = subprocess.run(command, cwd=cwd, capture_output=True, encoding="utf-8", errors="replace")
    if done.returncode:
        sys.exit(f"{done.stdout}{done.stderr}\nThis failed: {' '.join(map(str, command))}")


def write_json(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(content, indent=1), "utf-8")


def add_runtime(folder, scratch):
    """Python and Graphviz, from npm. Returns Pyodide's list of its packages."""
    shutil.copy(HERE / "package.json", scratch)
    run(shutil.which("npm"), "install", "--ignore-scripts", "--no-audit", "--no-fund", cwd=scratch)
    for source, name in RUNTIME.items():
        shutil.copy(scratch / "node_modules" / source, folder / name)
    shutil.copy(HERE / "start.js", folder)
    return json.loads((scratch / "node_modules/pyodide/pyodide-lock.json").read_bytes())


def add_wheels(folder, lock):
    """Fetch the packages, and build ours. Returns what Pyodide's list says of those that it has."""
    entries = {}

    def include(name):
        entry = entries[name] = lock["packages"][name]
        entry["depends"] = [needed.replace("_", "-") for needed in entry["depends"]]
        for needed in set(entry["depends"]) - set(entries):
            include(needed)

    for name in LISTED:
        include(name)
    pip, info = [sys.executable, "-m", "pip"], lock["info"]
    run(
        *pip, "download", "--no-deps", "--only-binary=:all:", "--python-version", info["python"],
        f"--platform=pyemscripten_{info['abi_version']}_wasm32",
        *[f"{name}=={entry['version']}" for name, entry in entries.items()], *OTHERS,
        cwd=folder,
    )  # fmt: skip
    run(*pip, "wheel", "--no-deps", ROOT, cwd=folder)
    return {**entries, "autograd-mini": {"depends": ["graphviz", "tqdm"]}}


def list_wheels(folder, known):
    """A list of just these wheels, so that Pyodide neither seeks nor suggests any other."""
    entries = {}
    for wheel in folder.glob("*.whl"):
        module, version = wheel.name.lower().split("-")[:2]
        name = module.replace("_", "-")
        usual = {"depends": [], "imports": [module], "install_dir": "site"}
        found = {"name": name, "version": version, "file_name": wheel.name}
        entries[name] = usual | known.get(name, {}) | found | {"package_type": "package"}
        entries[name]["sha256"] = hashlib.sha256(wheel.read_bytes()).hexdigest()
    return entries


def add_python(folder, scratch):
    folder.mkdir(parents=True)
    lock = add_runtime(folder, scratch)
    known = add_wheels(folder, lock)
    script = json.dumps((HERE / "precompile.py").read_text("utf-8"))
    (scratch / "run.mjs").write_text(
        f"""const python = await (await import("pyodide")).loadPyodide();
        python.mountNodeFS("/site", {json.dumps(str(folder))});
        try {{ python.runPython({script}); }} catch (error) {{ throw error.message; }}""",
        "utf-8",
    )
    run("node", "run.mjs", cwd=scratch)
    write_json(folder / "pyodide-lock.json", lock | {"packages": list_wheels(folder, known)})


def add_notebooks(folder, own):
    for source in [*sorted((ROOT / "demos").glob("*.ipynb")), *own]:
        if source.is_dir():
            hidden = shutil.ignore_patterns(".*", "__pycache__")
            shutil.copytree(source, folder / source.name, ignore=hidden)
        else:
            shutil.copy(source, folder)


def configure(folder):
    kernel = {
        "pyodideUrl": "./static/python/start.js",
        "loadPyodideOptions": {"packages": ["micropip", "ipython", "jedi", "comm"]},
    }
    settings = {
        "appName": "autograd_mini",
        "exposeAppInBrowser": True,  # the tests read each notebook through it
        # Or a notebook that names no language would ask which of the one kernel to start.
        "settingsOverrides": {
            "@jupyterlab/notebook-extension:tracker": {"autoStartDefaultKernel": True}
        },
        "litePluginSettings": {"@jupyterlite/pyodide-kernel-extension:kernel": kernel},
    }
    write_json(
        folder / "jupyter-lite.json",
        {"jupyter-lite-schema-version": 0, "jupyter-config-data": settings},
    )


def build(out, own):
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        lite, site = scratch / "lite", scratch / "site"
        (lite / "files").mkdir(parents=True)
        add_notebooks(lite / "files", own)
        configure(lite)
        run(
            sys.executable, "-m", "jupyterlite_core", "build", "--output-dir", site,
            "--no-sourcemaps", "--apps=lab", "--no-unused-shared-packages",
            cwd=lite,
        )  # fmt: skip
        add_python(site / "static" / "python", scratch)
        shutil.copy(HERE / "index.html", site)
        shutil.copytree(site, out, dirs_exist_ok=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path, help="a new or empty folder for the site")
    parser.add_argument("own", type=Path, nargs="*", help="notebooks, data or folders to add")
    arguments = parser.parse_args()
    out, own = arguments.out, [path.resolve() for path in arguments.own]
    if out.exists() and (out.is_file() or any(out.iterdir())):
        parser.error(f"{out} is in use. Name a new folder, or delete that one.")
    for path in own:
        if not path.exists():
            parser.error(f"there is no {path}")
        if [other.name for other in own].count(path.name) > 1:
            parser.error(f"two things to add are both named {path.name}")
    if not all(map(importlib.util.find_spec, ["jupyterlite_pyodide_kernel", "jupyter_server"])):
        parser.error('this needs JupyterLite: pip install ".[site]"')
    if not shutil.which("npm"):
        parser.error("this needs npm, which comes with Node.js")
    build(out, own)
    print(f'Built. Try it with: python -m http.server --bind 127.0.0.1 --directory "{out}"')


if __name__ == "__main__":
    main()
