"""One update in the notation of Rumelhart, Hinton and Williams: x, y, w, d, E and ε."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from ... import nn
from ...engine import graph, ops
from ...engine.floats import quietly
from ...engine.functions import softmax
from ...engine.value import Value
from .. import rules, text
from ..arithmetic import equation, stated
from ..steps.step import Step
from .trial import Trial
from .units import Link, Unit

_SUBSCRIPTS = str.maketrans("0123456789", "₀₁₂₃₄₅₆₇₈₉")
_LISTED = 5  # equations in a caption, whose picture shows the rest
# E, and the letter from which d is subtracted to give ∂E/∂y. A user's loss may have no hash.
_LOSSES = {
    id(nn.squared_error): ("½ Σ (y − d)²", "y"),
    id(nn.binary_cross_entropy): ("−Σ [d log p + (1 − d) log(1 − p)],  p = sigmoid(y)", "p"),
    id(nn.softmax_cross_entropy): ("−Σ d log p,  p = softmax(y)", "p"),
}
Slot = tuple[Unit | Link, str]  # a line of text in the picture, such as (unit, "∂E/∂y")


@dataclass(frozen=True, repr=False)
class UnitStep(Step):
    """A step about one unit. Its `results` hold each number that it finds, by its symbol.

    The kinds are "start", "forward", "error", "backward", "weights", "update" and "end".
    """

    results: dict[str, float] = field(default_factory=dict, kw_only=True)

    @property
    def lines(self) -> list[str]:
        entries = list(self.entries)
        if len(entries) > _LISTED:
            entries[_LISTED - 2 : -1] = [f"… {len(entries) - _LISTED + 1} more …"]
        return [line for line in (self.rule, self.slope, *entries) if line]

    @property
    def text(self) -> str:
        return "\n       ".join(filter(None, (self.rule, self.slope, *self.entries)))


@dataclass
class Scene:
    """What a step does to the picture."""

    unit: Unit | None
    links: Sequence[Link]
    writes: dict[Slot, str]


class Narrator:
    def __init__(self, trial: Trial, precision: int) -> None:
        self.trial, self.units, self.precision = trial, trial.units, precision
        self.gradient = defaultdict(float, trial.gradients)
        *units, self.error = self.units
        self.index = {unit: str(n).translate(_SUBSCRIPTS) for n, unit in enumerate(units, 1)}
        self.links = [link for unit in self.units for link in unit.links]
        self.symbols = {link: self._symbol(link) for link in self.links}
        self.names = {w: text.visible(w.label or "parameter") for w in trial.moved}
        self.names |= {x.weight: self.symbols[x] for x in self.links[::-1] if x.weight is not None}
        self.names |= {unit.x: f"x{self.index[unit]}" for unit in units if unit.x is not None}
        self.names |= {unit.y: f"y{self.index[unit]}" for unit in units} | {self.error.y: "E"}
        self.outputs = [unit for y in trial.outputs for unit in units if unit.y is y]
        self.targets = trial.target
        if trial.loss is nn.softmax_cross_entropy and len(self.targets) == 1:
            self.targets = [float(k == trial.target[0]) for k in range(len(self.outputs))]
        name = getattr(trial.loss, "__name__", "")
        theirs = f"{name if name.isidentifier() else 'loss'}(y, d)", ""
        self.formula, self.letter = _LOSSES.get(id(trial.loss), theirs)
        simple = self.letter and len(set(trial.outputs)) == len(trial.outputs)
        self.wanted = dict(zip(trial.outputs, self.targets, strict=True)) if simple else {}
        self.chances = dict(zip(self.wanted, self._chances(trial.outputs), strict=False))

        self.steps: list[Step] = []
        self.scenes: list[Scene] = []
        self.shares: dict[Unit, list[tuple[int, str]]] = defaultdict(list)
        self._results: dict[str, float] = {}
        self._writes: dict[Slot, str] = {}
        inner = [unit for unit in units if unit.y.op]
        self._start([unit for unit in units if not unit.y.op])
        for unit in inner:
            self._forward(unit)
        self._measure()
        for unit in sorted(inner, key=lambda unit: -unit.depth):
            self._backward(unit)
            self._weights(unit)
        waiting = dict(trial.moved)
        for unit in inner:
            self._update(unit, [x.weight for x in unit.links if x.weight is not None], waiting)
        self._update(None, list(waiting), waiting)
        self._end()

    def title(self, unit: Unit) -> str:
        return "Error" if unit is self.error else f"Unit {self.units.index(unit) + 1}"

    def _symbol(self, link: Link) -> str:
        if link.target.x is None:
            return ""
        to = self.index[link.target]
        if link.source is None:
            return f"b{to}"
        return f"w{to}{',' * (len(self.index) > 9)}{self.index[link.source]}"

    def _found(self, symbol: str, number: float, slot: Slot, working: str = "") -> str:
        """Put a number in the picture and in the step's results, and give its equation."""
        self._results[symbol] = number
        self._writes[slot] = f"{symbol} {text.equals(number, self.precision)}"
        return f"{symbol} = {working}" if working else self._writes[slot]

    def _step(
        self, kind: str, unit: Unit | None, rule: str, entries: Sequence[str], slope: str = ""
    ) -> None:
        phase = {"start": "Forward pass", "backward": "Backward pass", "update": "Update"}.get(kind)
        rule = f"{self.title(unit)}: {rule}" if unit and unit is not self.error else rule
        self.steps.append(
            UnitStep(
                kind, rule, ";  ".join(entries), slope=slope, entries=tuple(entries),
                phase=phase or self.steps[-1].phase, results=self._results,
            )
        )  # fmt: skip
        links = unit.links if unit else []
        if kind == "backward":
            links = [link for link in self.links if link.source is unit]
        self.scenes.append(Scene(unit, links, self._writes))
        self._results, self._writes = {}, {}

    def _products(self, terms: Sequence[Sequence[float]], result: float) -> str:
        """A sum of products, as in 2 × 3 + 1 = 7, or "" if that would be a lone number."""
        numbers = [x for term in terms for x in term]

        def compute(*xs: Any) -> Any:
            rest = iter(xs)
            return sum(math.prod(next(rest) for _ in term) for term in terms)

        template = " + ".join(" × ".join(["{}"] * len(term)) for term in terms)
        return stated(template, numbers, result, self.precision, compute) * (len(numbers) > 1)

    def _start(self, inputs: Sequence[Unit]) -> None:
        for link in self.links:
            if link.target.x is not None:
                self._found(self.symbols[link], link.slope, (link, "w"))
        given = [self._found(self.names[x.y], x.y.data, (x, "y")) for x in inputs]
        symbols = [f"d{self.index[unit]}" for unit in self.outputs]
        if len(symbols) != len(self.targets):
            symbols = ["d"] * len(self.targets)
        wanted = [
            self._found(symbol, d, (self.error, f"d{place}"))
            for place, (symbol, d) in enumerate(zip(symbols, self.targets, strict=True))
        ]
        rule = "A unit's total input is x, its output is y, and its target is d"
        self._step("start", None, rule, [",  ".join(given), ",  ".join(wanted)])

    def _forward(self, unit: Unit) -> None:
        j, y, rule, entries = self.index[unit], unit.y, [], []
        if unit.x is not None:
            links = [link for link in unit.links if link.source]
            terms = [f"{self.names[x.source.y]} {self.symbols[x]}" for x in links if x.source]
            rule = [f"x{j} = {' + '.join(_shortened([*terms, f'b{j}']))}"]
            pairs = [[x.source.y.data, x.slope] if x.source else [x.slope] for x in unit.links]
            working = self._products(pairs, unit.x.data)
            entries = [self._found(f"x{j}", unit.x.data, (unit, "x"), working)]
        formula, working = self._function(unit)
        entries.append(self._found(f"y{j}", y.data, (unit, "y"), working))
        self._step("forward", unit, ",  ".join([*rule, f"y{j} = {formula}"]), entries)

    def _is_one_operation(self, unit: Unit) -> bool:
        return all(x is None or x in self.names for x in graph.inputs(unit.y)[0])

    def _function(self, unit: Unit) -> tuple[str, str]:
        """How y is made, in symbols and in numbers."""
        if unit.y is unit.x or unit.y.op is ops.identity and unit.x is not None:
            return f"x{self.index[unit]}", ""
        if unit.y.op is None or not self._is_one_operation(unit):
            sources = [self.names[x] for x in unit.local if x in self.names]
            return f"f({', '.join(_shortened(sources))})", ""
        formula = text.formula(unit.y.op, text.operands(unit.y, self.names), self.precision)
        working = equation(unit.y.op, graph.inputs(unit.y)[1], unit.y.data, self.precision)
        return " ".join(formula), working

    def _measure(self) -> None:
        entries = [
            # A probability of 0 or 1 is only ever the nearest float.
            f"p{self.names[y][1:]} {text.equals(p, self.precision, '≈ ' if p in (0, 1) else '= ')}"
            for y, p in self.chances.items()
        ]
        entries.append(self._error(self.error, self.trial.outputs))
        self._step("error", self.error, f"E = {self.formula}", entries)

    def _chances(self, outputs: Sequence[Value]) -> list[float]:
        """The probabilities that a cross-entropy makes of the outputs. Other losses make none."""
        scores = [y.data for y in outputs]
        with quietly():
            if self.trial.loss is nn.softmax_cross_entropy:
                return softmax(scores)
            return [ops.sigmoid(y) for y in scores if self.letter == "p"]

    def _error(self, error: Unit, outputs: Sequence[Value]) -> str:
        working, total = "", error.y.data
        if self.trial.loss is nn.squared_error:
            numbers = [x for y, d in zip(outputs, self.targets, strict=True) for x in (y.data, d)]
            template = " + ".join(["½ ({} − {})²"] * len(outputs))
            working = stated(template, numbers, total, self.precision, _squared_error)
        elif (chances := self._chances(outputs)) and set(self.targets) <= {0, 1}:
            binary = self.trial.loss is nn.binary_cross_entropy
            terms = [(p, d) for p, d in zip(chances, self.targets, strict=True) if d or binary]
            if all(1e-9 < p < 1 - 1e-9 for p, _ in terms):  # or p has too few digits to give E

                def compute(*ps: Any) -> float:
                    pairs = zip(ps, terms, strict=True)
                    return -sum(math.log(p if d else 1 - p) for p, (_, d) in pairs)

                template = "−" + " − ".join("log({})" if d else "log(1 − {})" for _, d in terms)
                working = stated(template, [p for p, _ in terms], total, self.precision, compute)
        return self._found("E", total, (self.error, "E"), working)

    def _routes(self, node: Value) -> Iterator[tuple[Unit, str, list[float]]]:
        """Each term of ∂E/∂node: the unit that it comes back from, its symbols, its factors."""
        name = self.names[node]
        for unit in self.units:
            for link in unit.links if unit.x is not None else ():
                assert unit.x is not None
                symbol, upstream = f"∂E/∂x{self.index[unit]}", self.gradient[unit.x]
                if link.source and link.source.y is node:
                    yield unit, f"{symbol} × {self.symbols[link]}", [upstream, link.slope]
                if link.weight is node and link.source:
                    y = link.source.y
                    yield unit, f"{symbol} × {self.names[y]}", [upstream, y.data]
                elif link.weight is node:
                    yield unit, symbol, [upstream]
            if node in unit.local and unit is self.error:
                simple = f"{self.letter}{name[1:]} − d{name[1:]}" * (node in self.wanted)
                yield unit, simple or "the loss's own slope", [unit.local[node]]
            elif node in unit.local:
                via = self.names[unit.y]
                yield unit, f"∂E/∂{via} × ∂{via}/∂{name}", [self.gradient[unit.y], unit.local[node]]

    def _total(self, node: Value, slot: Slot) -> tuple[str, str]:
        """∂E/∂node as the sum of all that comes back to it, in symbols and in numbers."""
        symbol, total = f"∂E/∂{self.names[node]}", self.gradient[node]
        routes = list(self._routes(node))
        terms = " + ".join(_shortened([symbols for _, symbols, _ in routes])) or "0"
        working = self._products([factors for _, _, factors in routes], total)
        if len(routes) == 1 and (d := self.wanted.get(node)) is not None:
            first = self.chances.get(node, node.data)
            working = equation(ops.subtract, [first, d], total, self.precision)
        return f"{symbol} = {terms}", self._found(symbol, total, slot, working)

    def _backward(self, unit: Unit) -> None:
        j, slope = self.index[unit], ""
        rule, entry = self._total(unit.y, (unit, "∂E/∂y"))
        entries = [entry]
        for user, _, factors in self._routes(unit.y):
            share = math.prod(factors)
            working = self._products([factors], share) or text.equals(share, self.precision, "")
            self.shares[unit].append((len(self.steps), f"from {self.title(user)}: {working}"))
        if unit.x is not None:
            local, total = unit.local.get(unit.x, 1.0), self.gradient[unit.x]
            rule += f",  ∂E/∂x{j} = ∂E/∂y{j} × dy{j}/dx{j}"
            slope = text.equals(local, self.precision)
            if list(graph.inputs(unit.y)[0]) == [unit.x]:
                slope = rules.local_derivative(unit.y, 0, local, self.names, self.precision)
            slope = f"dy{j}/dx{j} {slope}"
            working = self._products([[self.gradient[unit.y], local]], total)
            entries.append(self._found(f"∂E/∂x{j}", total, (unit, "∂E/∂x"), working))
        self._step("backward", unit, rule, entries, slope)

    def _weights(self, unit: Unit) -> None:
        if unit.x is None:
            return
        j, upstream, entries = self.index[unit], self.gradient[unit.x], []
        for link in unit.links:
            if link.weight in self.trial.moved:
                factors = [upstream, link.source.y.data] if link.source else [upstream]
                share, symbol = math.prod(factors), f"∂E/∂{self.symbols[link]}"
                working = self._products([factors], share)
                entries.append(self._found(symbol, share, (link, "∂E/∂w"), working))
        if entries:
            rule = f"∂E/∂w = ∂E/∂x{j} × the y that the weight carries"
            rule += ", which for the bias is 1" * (unit.links[-1].weight in self.trial.moved)
            self._step("weights", unit, rule, entries)

    def _update(self, unit: Unit | None, weights: list[Value], waiting: dict[Value, float]) -> None:
        entries, lr = [], self.trial.lr
        for weight in weights:
            if (new := waiting.pop(weight, None)) is None:
                continue
            name, links = self.names[weight], [x for x in self.links if x.weight is weight]
            if len([*self._routes(weight)]) > 1 or not links:  # tied, decayed, or no unit's own
                tied = f"{' = '.join(_shortened([self.symbols[x] for x in links]))}, and in all "
                entries.append(tied * (len(links) > 1) + self._total(weight, (self.error, ""))[1])
            numbers = [weight.data, lr, self.gradient[weight]]
            working = stated(
                "{} − {} × {}", numbers, new, self.precision, lambda w, r, g: w - r * g
            )
            entries.append(f"{name} ← {working}")
            self._results[name] = new
            for link in links:
                change = f"Δ{self.symbols[link]}"
                self._found(change, -lr * self.gradient[weight], (link, "∂E/∂w"))
                self._found(self.symbols[link], new, (link, "w"))
        if entries:
            rule = f"each weight changes by Δw = −ε ∂E/∂w, with ε {text.equals(lr, self.precision)}"
            self._step("update", unit, rule if unit else f"Other parameters: {rule}", entries)

    def _end(self) -> None:
        *units, error = self.trial.new_units
        for unit in self.index:
            self._writes |= {(unit, slot): "" for slot in ("x", "y", "∂E/∂y", "∂E/∂x") if unit.y.op}
        # A model that branches may take another route with its new weights.
        if [(x.name, x.depth) for x in units] == [(x.name, x.depth) for x in self.index]:
            for (unit, j), new in zip(self.index.items(), units, strict=True):
                if new.y.op or new.y.data != unit.y.data:
                    self._found(f"y{j}", new.y.data, (unit, "y"))
                if new.x is not None:
                    self._found(f"x{j}", new.x.data, (unit, "x"))
        entry, before = self._error(error, self.trial.new_outputs), self.error.y.data
        way = "down" if error.y.data < before else "up" if error.y.data > before else ""
        verdict = f"The error is {way} from" if way else "The error was"
        verdict += f" {text.equals(before, self.precision, '')}"
        self._step("end", self.error, "The same case again, with the new weights", [entry, verdict])


def _squared_error(*numbers: Any) -> Any:
    return sum((y - d) ** 2 for y, d in zip(numbers[::2], numbers[1::2], strict=True)) / 2


def _shortened(terms: list[str]) -> list[str]:
    return terms if len(terms) <= 4 else [terms[0], "…", *terms[-2:]]
