"""What `draw`, `explain` and `formula` are given, as Values of our own."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from ...engine import graph
from ...engine.value import Value
from .. import text
from . import foreign
from .numbered import Flat

_DEEPEST = 20  # lists within lists


def gather(
    given: Any, demand: str, name: str | None = None, depth: int = 0
) -> Iterator[tuple[str | None, Any]]:
    """Each node in a node, a list or a dict, with the name that any keys give it: "w[0][2]"."""
    if isinstance(given, Value) or foreign.is_node(given):
        yield name, given
    elif isinstance(given, Mapping) and depth < _DEEPEST:
        for key, item in given.items():
            yield from gather(
                item, demand, f"{key}" if name is None else f"{name}.{key}", depth + 1
            )
    elif isinstance(given, Iterable) and not isinstance(given, (str, bytes)) and depth < _DEEPEST:
        for index, item in enumerate(given):
            yield from gather(item, demand, None if name is None else f"{name}[{index}]", depth + 1)
    else:
        where = "" if name is None else f" for {name!r}"
        advice = "Only a Value remembers how it was computed: start from Value(number)."
        if hasattr(given, "data") and hasattr(given, "grad"):
            advice = "A class of your own must keep its operands in ._prev or ._children."
        raise TypeError(f"{demand}, got {type(given).__name__} {given!r:.60}{where}. {advice}")


def flatten(named: list[tuple[str | None, Any]], parameters: Any, gradients: bool = True) -> Flat:
    """The graph under some gathered nodes, which may be those of someone else's class."""
    others = [node for _, node in named if not isinstance(node, Value)]
    mirror = foreign.read(others) if others else None
    pairs = [(name, ours(node, mirror)) for name, node in named]
    labels = {node: name for name, node in reversed(pairs) if name is not None}
    # A dict names the Values along the way too, and those are not results.
    order = graph.topological_order(labels)
    used = {operand for node in order for operand in graph.inputs(node)[0]}
    roots = [node for name, node in pairs if name is None or node not in used]
    given = gather([] if parameters is None else parameters, "parameters must be Values")
    weights = {x: name for name, node in given if isinstance(x := ours(node, mirror), Value)}
    labels = {node: name for node, name in weights.items() if name is not None} | labels
    return Flat(roots, weights, gradients, labels, mirror)


def single(
    result: Any, demand: str, limits: tuple[int, int], too_large: str, parameters: Any = None
) -> Flat:
    """The graph of one result, without its gradients. `limits` are on its nodes and its edges."""
    named = list(gather(result, demand))
    if not _is_within([node for _, node in named], *limits):
        raise ValueError(too_large)
    flat = flatten(named, parameters, gradients=False)
    if len(flat.roots) != 1:
        raise ValueError(f"{demand}, got {text.count(len(flat.roots), 'result')}")
    return flat


def ours(node: Any, mirror: foreign.Mirror | None) -> Any:
    """The Value that stands for a node, if it is a foreign one that has been read."""
    return mirror.values.get(id(node), node) if mirror else node


def _is_within(roots: Iterable[Any], most_nodes: int, most_edges: int) -> bool:
    """Whether a graph is within limits, found by looking at no more of it than that."""
    waiting = list(roots)
    seen, edges = set(map(id, waiting)), 0
    while waiting:
        node = waiting.pop()
        for x in graph.inputs(node)[0] if isinstance(node, Value) else foreign.operands(node):
            if isinstance(x, Value) or foreign.is_node(x):
                edges += 1
                if id(x) not in seen:
                    seen.add(id(x))
                    waiting.append(x)
            if len(seen) > most_nodes or edges > most_edges:
                return False
    return True
