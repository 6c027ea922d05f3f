"""Nested lists, tuples, dicts and NumPy arrays, taken apart into leaves and put together again."""

import math
import sys
from collections import OrderedDict
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import Any

from ..engine.floats import is_array as is_array
from ..engine.value import Value

# None for a leaf, or (type, detail, children). The detail is a dict's keys or an array's shape.
# The children are structures, or just a count when all are leaves, which is quick to hash.
Structure = tuple[type, Any, Any] | None

_SCALARS = frozenset([float, int, Value])


def flatten(tree: Any) -> tuple[list[Any], Structure]:
    """The leaves in order, and a hashable structure. Whatever is not a container is a leaf.

    >>> leaves, structure = flatten({"w": [1.0, 2.0], "b": 3.0})
    >>> unflatten(structure, [10 * leaf for leaf in leaves])
    {'w': [10.0, 20.0], 'b': 30.0}
    """
    if type(tree) in _SCALARS:
        return [tree], None
    leaves: list[Any] = []
    return leaves, _take_apart(tree, leaves)


def unflatten(structure: Structure, leaves: Iterable[Any]) -> Any:
    """The reverse of `flatten`. An array is float64 if its leaves are floats."""
    return next(iter(leaves)) if structure is None else _put_together(structure, iter(leaves))


def _take_apart(tree: Any, leaves: list[Any]) -> Structure:
    kind, detail, items = type(tree), None, tree
    if kind is list or kind is tuple:
        pass
    elif isinstance(tree, dict):
        kind, detail, items = kind if kind is OrderedDict else dict, tuple(tree), tree.values()
    elif isinstance(tree, (list, tuple)):
        kind = kind if hasattr(tree, "_fields") else list if isinstance(tree, list) else tuple
    elif is_array(tree):
        leaves += tree.flat if tree.dtype == object else tree.ravel().tolist()
        return sys.modules["numpy"].ndarray, tree.shape, tree.size
    else:
        leaves.append(tree)
        return None
    if _SCALARS.issuperset(map(type, items)):
        leaves += items
        return kind, detail, len(items)
    children = tuple([_take_apart(item, leaves) for item in items])
    return kind, detail, children if any(children) else len(children)


def _put_together(structure: Structure, leaves: Iterator[Any]) -> Any:
    if structure is None:
        return next(leaves)
    kind, detail, children = structure
    if type(children) is int:
        items = list(islice(leaves, children))
    else:
        items = [_put_together(child, leaves) for child in children]
    if kind is list:
        return items
    if detail is None:
        return kind(items) if kind is tuple else kind(*items)
    return kind(zip(detail, items, strict=True)) if issubclass(kind, dict) else stack(items, detail)


def paths(structure: Structure, name: str) -> list[str]:
    """How a user would write each leaf of a tree called `name`, such as x['w'][0]."""
    if structure is None:
        return [name]
    kind, detail, children = structure
    children = [None] * children if type(children) is int else children
    if detail is None or issubclass(kind, dict):
        keys = [f"[{key!r}]" for key in detail or range(len(children))]
    else:
        keys = [str(list(index)) if index else "" for index in sys.modules["numpy"].ndindex(detail)]
    pairs = zip(children, keys, strict=True)
    return [path for child, key in pairs for path in paths(child, name + key)]


def stack(items: Sequence[Any], shape: tuple[int, ...] | None = None) -> Any:
    """Lay like items along new leading axes: an array of the given shape, or else a list.

    Tuples and dicts hold several results side by side, so the new axes go inside them.
    """
    first = items[0] if items else None
    if isinstance(first, (dict, tuple)):
        keys = first.keys() if isinstance(first, dict) else range(len(first))
        for item in items:
            same_kind = type(item) is type(first) and len(item) == len(first)
            if not same_kind or (isinstance(item, dict) and item.keys() != keys):
                raise ValueError(f"expected results of one shape, got {first!r:.60}, {item!r:.60}")
        columns = [stack([item[key] for item in items], shape) for key in keys]
        return like(first, columns)
    if shape is None:
        return list(items)
    numpy = sys.modules["numpy"]
    try:
        array = numpy.array(items)
    except ValueError:  # ragged, such as a list of one layer's matrix and another's
        array = numpy.fromiter(items, object, math.prod(shape))
    return array.reshape(shape + array.shape[1:])


def unstack(tree: Any) -> list[Any]:
    """The items along the first axis. That of a dict or a named tuple is inside its fields."""
    if isinstance(tree, dict) or (isinstance(tree, tuple) and hasattr(tree, "_fields")):
        fields = tree.values() if isinstance(tree, dict) else tree
        return [like(tree, case) for case in cases(fields)]
    if is_array(tree) and tree.ndim:
        return list(tree) if tree.ndim > 1 else list(tree.tolist())
    if isinstance(tree, (list, tuple, range)):
        return list(tree)
    raise TypeError(
        f"expected a list, tuple or array with one item per case, got {type(tree).__name__}. "
        "To share an argument among the cases, bind it with a lambda or functools.partial."
    )


def cases(trees: Iterable[Any]) -> list[tuple[Any, ...]]:
    """The first item of every tree, then the second of every tree, and so on."""
    columns = [unstack(tree) for tree in trees]
    lengths = [len(column) for column in columns]
    if len(set(lengths)) != 1:
        raise ValueError(f"expected one or more sequences of equal length, got lengths {lengths}")
    return list(zip(*columns, strict=True))


def holds_array(tree: Any) -> bool:
    """Whether the first axis of the tree, as `unstack` reads it, is that of an array."""
    if isinstance(tree, dict):
        return any(map(holds_array, tree.values()))
    return any(map(holds_array, tree)) if hasattr(tree, "_fields") else is_array(tree)


def like(model: Any, fields: Sequence[Any]) -> Any:
    """A dict, named tuple or tuple like `model`, holding these fields."""
    if isinstance(model, dict):
        return dict(zip(model, fields, strict=True))
    return type(model)(*fields) if hasattr(model, "_fields") else tuple(fields)
