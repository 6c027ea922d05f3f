// Stands in for `python -m pytest ...`, inside Pyodide. platform.sh installs what this needs.
import { loadPyodide } from "pyodide";

const pyodide = await loadPyodide();
pyodide.mountNodeFS("/project", process.cwd());
pyodide.mountNodeFS("/packages", process.argv[1].replace(/pyodide.mjs$/, "packages"));
pyodide.globals.set("arguments", pyodide.toPy(process.argv.slice(4)));
process.exitCode = pyodide.runPython(`
import os, sys
sys.dont_write_bytecode = True
sys.path[:0] = ["/project", "/packages"]
os.chdir("/project")
import pytest
int(pytest.main(["--capture=sys", "-p", "no:faulthandler", *arguments]))
`);
