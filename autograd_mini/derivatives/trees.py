"""Nested containers, taken apart into leaves and put together again.

A container is a list, tuple, dict, dataclass, NumPy array, or pandas Series or frame.
"""

import dataclasses
import math
import sys
from collections import OrderedDict
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import islice, product
from typing import Any

from ..engine.floats import is_array as is_array
from ..engine.ops import Op
from ..engine.value import Value
from .protocols import arrays
from .protocols import is_table as is_table

# None for a leaf, or (type, detail, children). The detail is the names of the fields, an array's
# shape or a table's labels. The children are structures, or just a count when all are leaves.
Structure = tuple[type, Any, Any] | None

_SCALARS = frozenset([float, int, Value])


class _Labels:
    """What a table has besides its numbers."""

    def __init__(self, table: Any) -> None:
        self.axes, self.shape = table.axes, table.shape
        self.options = {"name": table.name} if table.ndim == 1 else {}

    def __hash__(self) -> int:
        return hash(self.shape)

    def __eq__(self, other: Any) -> bool:
        return (
            type(other) is _Labels
            and self.options == other.options
            and all(a is b or a.identical(b) for a, b in zip(self.axes, other.axes, strict=True))
        )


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
    elif _is_array(tree):
        leaves += tree.ravel().tolist()
        return sys.modules["numpy"].ndarray, tree.shape, tree.size
    elif isinstance(tree, dict):
        kind, detail, items = kind if kind is OrderedDict else dict, tuple(tree), tree.values()
    elif isinstance(tree, (list, tuple)):
        kind = kind if hasattr(tree, "_fields") else list if isinstance(tree, list) else tuple
    elif is_table(tree):
        leaves += (tree if tree.ndim == 1 else tree.to_numpy(object).ravel()).tolist()
        return kind, _Labels(tree), tree.size
    elif (named := fields(tree)) is not None:
        detail, items = tuple(named), named.values()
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
    if type(detail) is _Labels:
        return _table(kind, detail, items)
    return stack(items, detail) if kind.__name__ == "ndarray" else _record(kind, detail, items)


def _table(kind: Any, labels: _Labels, items: list[Any]) -> Any:
    if items and is_table(items[0]) and items[0].ndim == len(labels.shape) == 1:
        return sys.modules["pandas"].DataFrame(items, *labels.axes)  # a Jacobian
    if items and flatten(items[0])[1] is not None:
        return stack(items, labels.shape)
    cells = sys.modules["numpy"].fromiter(items, object).reshape(labels.shape)
    return kind(cells, *labels.axes, **labels.options).infer_objects()


def _record(kind: Any, names: Iterable[Any], items: Sequence[Any]) -> Any:
    pairs = zip(names, items, strict=True)
    if issubclass(kind, dict):
        return kind(pairs)
    # Not by __init__, whose checks, such as scale > 0, need not hold for a gradient.
    record = object.__new__(kind)
    for name, item in pairs:
        object.__setattr__(record, name, item)
    return record


def fields(tree: Any) -> dict[Any, Any] | None:
    """The parts of a dict, tuple or dataclass, by key, or None for anything else."""
    if isinstance(tree, (dict, tuple)):
        return tree if isinstance(tree, dict) else dict(enumerate(tree))
    kind = type(tree)
    # A model holds Values of its own, and is passed whole, as an operation is.
    if not dataclasses.is_dataclass(kind) or kind is Op or callable(getattr(tree, "parameters", 0)):
        return None
    names = [field.name for field in dataclasses.fields(tree)] + [*getattr(tree, "__dict__", ())]
    return {
        name: getattr(tree, name)
        for name in names
        if hasattr(tree, name) and not isinstance(getattr(kind, name, None), cached_property)
    }


def like(model: Any, items: Sequence[Any]) -> Any:
    """A dict, tuple or dataclass like `model`, holding these items."""
    if isinstance(model, tuple):
        return type(model)(*items) if hasattr(model, "_fields") else tuple(items)
    return _record(dict if isinstance(model, dict) else type(model), fields(model) or (), items)


def paths(structure: Structure, name: str) -> list[str]:
    """How a user would write each leaf of a tree called `name`, such as x['w'][0]."""
    if structure is None:
        return [name]
    kind, detail, children = structure
    children = [None] * children if type(children) is int else children
    if detail is None or issubclass(kind, dict):
        keys = [f"[{key!r}]" for key in detail or range(len(children))]
    elif type(detail) is _Labels:
        keys = [f".loc{list(labels)}" for labels in product(*detail.axes)]
    elif dataclasses.is_dataclass(kind):
        keys = [f".{key}" for key in detail]
    else:
        keys = [str(list(index)) if index else "" for index in product(*map(range, detail))]
    pairs = zip(children, keys, strict=True)
    return [path for child, key in pairs for path in paths(child, name + key)]


def stack(items: Sequence[Any], shape: tuple[int, ...] | None = None) -> Any:
    """Lay like items along new leading axes: an array of the given shape, or else a list.

    Tuples, dicts and dataclasses hold several results side by side, so the new axes go inside them.
    """
    first = items[0] if items else 0.0
    if type(first) is not float and (named := fields(first)) is not None:
        records: list[Any] = list(map(fields, items))
        for item, record in zip(items, records, strict=True):
            if type(item) is not type(first) or record.keys() != named.keys():
                raise ValueError(f"expected results of one shape, got {first!r:.60}, {item!r:.60}")
        return like(first, [stack([record[key] for record in records], shape) for key in named])
    if shape is None:
        return list(items)
    if isinstance(first, Value):
        return arrays().objects(items, shape)
    numpy = sys.modules["numpy"]
    try:
        array = numpy.array(items)
    except ValueError:  # ragged, such as a list of one layer's matrix and another's
        return numpy.fromiter(items, object, math.prod(shape)).reshape(shape)
    if len(shape) != 1:
        array = array.reshape(shape + array.shape[1:])
    holds_values = array.dtype.hasobject and any(isinstance(x, Value) for x in array.flat)
    return arrays().wrap(array) if holds_values else array


def unstack(tree: Any) -> list[Any]:
    """The items along the first axis. That of a dict, named tuple or dataclass is in its fields."""
    if (named := _mapped_fields(tree)) is not None:
        return [like(tree, case) for case in cases(named.values())]
    if is_table(tree) and tree.ndim == 2:
        return [sys.modules["pandas"].Series(row, tree.columns) for row in tree.to_numpy()]
    if is_table(tree) or (_is_array(tree) and tree.ndim):
        return list(tree) if tree.ndim > 1 else list(tree.tolist())
    if isinstance(tree, (list, tuple, range)):
        return list(tree)
    raise TypeError(
        f"expected a list, tuple or array with one item per case, got {type(tree).__name__}. "
        "To share an argument among the cases, bind it with a lambda or functools.partial."
    )


def cases(trees: Iterable[Any]) -> list[tuple[Any, ...]]:
    """The first item of every tree, then the second of every tree, and so on."""
    trees = list(trees)
    columns = [unstack(tree) for tree in trees]
    lengths = [len(column) for column in columns]
    if len(set(lengths)) != 1:
        raise ValueError(f"expected one or more sequences of equal length, got lengths {lengths}")
    indexes = [tree.index for tree in trees if is_table(tree)]
    if not all(index.equals(indexes[0]) for index in indexes):
        raise ValueError("the tables' indexes disagree. Put them in one order, or use .to_numpy().")
    return list(zip(*columns, strict=True))


def holds_array(tree: Any) -> bool:
    """Whether the first axis of the tree, as `unstack` reads it, is that of an array or a table."""
    if (named := _mapped_fields(tree)) is not None:
        return any(map(holds_array, named.values()))
    return _is_array(tree) or is_table(tree)


def _mapped_fields(tree: Any) -> dict[Any, Any] | None:
    return None if isinstance(tree, tuple) and not hasattr(tree, "_fields") else fields(tree)


def _is_array(item: Any) -> bool:
    return is_array(item) or getattr(type(item), "stands_for_array", False)
