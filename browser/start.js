// The site's kernel imports this in place of Pyodide, so that pictures work from the first cell.
import { loadPyodide as loadPython } from "./pyodide.js";
import createPyodideModule from "./pyodide.asm.js";
import { instance } from "./viz.js";

export async function loadPyodide(options) {
  const [python, graphviz] = await Promise.all([
    loadPython({ ...options, createPyodideModule }),
    instance(),
  ]);
  globalThis.autogradMiniGraphviz = graphviz; // where autograd_mini/viz/browser.py looks

  // A package is fetched when a cell imports it. A cell that calls ag.formula needs SymPy too.
  const load = python.loadPackagesFromImports;
  python.loadPackagesFromImports = (code, ...rest) =>
    load(/\bformula\b/.test(code) ? `${code}\nimport sympy` : code, ...rest);
  return python;
}
