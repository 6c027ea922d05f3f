"""Graphviz in Pyodide: its WebAssembly build, from the npm package @viz-js/viz.

Loading it takes an `await`, and drawing cannot wait. So it is loaded beforehand, by `load_graphviz`
or by the page itself, and kept in JavaScript's `globalThis.autogradMiniGraphviz`.
"""

from .style import FONT


async def load_graphviz(url: str) -> None:
    """Make pictures work in any Pyodide. `url` is the address of the package's dist/viz.js."""
    import js
    from pyodide.code import run_js

    module = await run_js("url => import(url)")(url)
    js.autogradMiniGraphviz = await module.instance()


def render(source: str, file_format: str) -> bytes:
    import js

    if file_format in ("png", "pdf"):
        raise ValueError(
            f"Graphviz cannot write .{file_format} in a browser. Save as .svg, or print the page."
        )
    if not hasattr(js, "autogradMiniGraphviz"):
        raise RuntimeError(
            "Graphviz is not loaded in this page. Run this once:\n"
            "    from autograd_mini.viz.browser import load_graphviz\n"
            "    await load_graphviz(url)\n"
            "The url is that of dist/viz.js in the npm package @viz-js/viz, on any server or CDN."
        )
    options = js.Object.new()
    options.format = file_format
    # It has no fonts, only tables of widths. It would measure a list of names as Times.
    result = js.autogradMiniGraphviz.render(
        source.replace(f'fontname="{FONT}"', "fontname=Arial"), options
    ).to_py()
    errors = [error["message"] for error in result["errors"] if error.get("level") == "error"]
    if errors or result["status"] != "success":
        raise RuntimeError(f"Graphviz failed: {'; '.join(errors)}")
    output: str = result["output"]
    return output.replace('font-family="Arial"', f'font-family="{FONT}"').encode()
