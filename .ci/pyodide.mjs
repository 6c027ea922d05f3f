// Runs pytest inside Pyodide. pyodide.sh installs what this needs, and calls it.
import { loadPyodide } from "pyodide";

const [root, site, ...pytestArguments] = process.argv.slice(2);
const pyodide = await loadPyodide();
pyodide.mountNodeFS("/project", root);
pyodide.mountNodeFS("/site", site);
pyodide.globals.set("arguments", pyodide.toPy(pytestArguments));
process.exitCode = pyodide.runPython(`
import os, sys
sys.dont_write_bytecode = True
sys.path[:0] = ["/project", "/site"]
os.chdir("/project")
import pytest
print("Python", sys.version.split()[0], "on", sys.platform)
int(pytest.main(["-q", "--capture=sys", "-p", "no:cacheprovider", "-p", "no:faulthandler", *arguments]))
`);
