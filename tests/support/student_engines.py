"""Engines as students write them, in different styles. All are right; the tests break them."""

CLOSURES = """
import math

class Value:
    def __init__(self, data, parents=()):
        self.data = data
        self.grad = 0.0
        self._prev = set(parents)
        self.push = lambda: None

    def __add__(self, other):
        other = lift(other)  # add
        out = Value(self.data + other.data, (self, other))
        def push():
            self.grad += out.grad  # left
            other.grad += out.grad  # right
        out.push = push  # add
        return out  # add

    def __mul__(self, other):
        other = lift(other)  # multiply
        out = Value(self.data * other.data, [self, other])
        def push():
            self.grad += other.data * out.grad
            other.grad += self.data * out.grad
        out.push = push
        return out

    def __pow__(self, n):
        out = Value(math.pow(self.data, n), (self,))
        def push():
            self.grad += n * self.data ** (n - 1) * out.grad
        out.push = push
        return out

    def exp(self):
        out = Value(math.exp(self.data), (self,))
        def push():
            self.grad += out.data * out.grad
        out.push = push  # exp
        return out

    def tanh(self):
        t = math.tanh(self.data)
        out = Value(t, (self,))
        def push():
            self.grad += (1 - t * t) * out.grad
        out.push = push
        return out

    def relu(self):
        out = Value(max(self.data, 0.0), (self,))
        def push():
            self.grad += out.grad if self.data > 0 else 0.0
        out.push = push
        return out

    def sigmoid(self):
        e = self.exp()
        return e / (e + 1)

    def __neg__(self): return -1 * self
    def __sub__(self, other): return self + -other
    def __truediv__(self, other): return self * other ** -1
    def __radd__(self, other): return self + other
    def __rmul__(self, other): return self * other
    def __rsub__(self, other): return -self + other
    def __rtruediv__(self, other): return self ** -1 * other

    def backward(self):
        order, seen = [], set()
        def visit(node):
            if node in seen: return
            seen.add(node)
            for parent in node._prev: visit(parent)
            order.append(node)
        visit(self)
        self.grad = 1.0
        for node in reversed(order): node.push()

def lift(x):
    return x if isinstance(x, Value) else Value(x)
"""

SLOPES = """
import math

class Value:
    __slots__ = "data", "grad", "_children", "slopes"

    def __init__(self, data, children=(), slopes=()):
        self.data, self.grad, self._children, self.slopes = data, 0, children, slopes

    def __add__(a, b):
        b = lift(b)
        return Value(a.data + b.data, (a, b), (1, 1))
    def __sub__(a, b):
        b = lift(b)
        return Value(a.data - b.data, (a, b), (1, -1))
    def __mul__(a, b):
        b = lift(b)
        return Value(a.data * b.data, (a, b), (b.data, a.data))
    def __truediv__(a, b):
        b = lift(b)
        return Value(a.data / b.data, (a, b), (1 / b.data, -a.data / b.data**2))
    def __rpow__(a, n): return Value(n**a.data, (a,), (n**a.data * math.log(n),))
    def __rsub__(a, b): return lift(b) - a
    def __rtruediv__(a, b): return lift(b) / a
    __radd__, __rmul__ = __add__, __mul__
    def log(a): return Value(math.log(a.data), (a,), (1 / a.data,))
    def cos(a): return Value(math.cos(a.data), (a,), (-math.sin(a.data),))

    def backward(self):
        users, stack = {self: 0}, [self]
        while stack:
            for child in stack.pop()._children:
                if child not in users: stack.append(child)
                users[child] = users.get(child, 0) + 1
        self.grad, ready = 1, [self]
        while ready:
            node = ready.pop(0)
            for child, slope in zip(node._children, node.slopes):
                child.grad += slope * node.grad
                users[child] -= 1
                if users[child] == 0: ready.append(child)

def lift(x):
    return x if isinstance(x, Value) else Value(x)
"""

TAPE = """
import math
tape = []

def operation(rule):
    def method(*operands):
        operands = [x if isinstance(x, Value) else Value(x) for x in operands]
        result, *slopes = rule(*[x.data for x in operands])
        tape.append((Value(result), operands, slopes))
        return tape[-1][0]
    return method

class Value:
    def __init__(self, data):
        self.data, self.grad = data, None

    __add__ = __radd__ = operation(lambda a, b: (a + b, 1, 1))
    __mul__ = __rmul__ = operation(lambda a, b: (a * b, b, a))
    __sub__ = operation(lambda a, b: (a - b, 1, -1))
    __rsub__ = operation(lambda a, b: (b - a, -1, 1))
    sin = operation(lambda a: (math.sin(a), math.cos(a)))

    def backward(self):
        self.grad = 1
        while tape:
            result, operands, slopes = tape.pop()
            if result.grad is None: continue
            for x, slope in zip(operands, slopes):
                x.grad = (x.grad or 0) + slope * result.grad
"""

PATHS = """
class Value:
    def __init__(self, data, links=()):
        self.data, self.grad, self.links = data, 0, links

    def __add__(self, other):
        if not isinstance(other, Value): return NotImplemented
        return Value(self.data + other.data, [(self, 1), (other, 1)])

    def __mul__(self, other):
        if not isinstance(other, Value): return NotImplemented
        return Value(self.data * other.data, [(self, other.data), (other, self.data)])

    def relu(self):
        return self if self.data > 0 else Value(0)

    def tanh(self):
        raise NotImplementedError

    def exp(self):
        "To do."

    def backward(self, share=1):
        print("visiting", self)
        self.grad += share
        for node, slope in self.links: node.backward(share * slope)
"""

# A class for each operation, float32, and gradients that start afresh and are kept only on leaves.
CLASSES = """
from itertools import count
import numpy as np
clock = count()

class Value:
    inputs = ()
    def __init__(self, data):
        self.data, self.grad, self.born = np.float32(data), np.float32(0), next(clock)
    def __add__(self, other): return Add(self, other)
    def __mul__(self, other): return Multiply(self, other)
    def __truediv__(self, other): return Divide(self, other)
    def __pow__(self, other): return Power(self, other)
    def tanh(self): return Tanh(self)

    def backward(self):
        waiting = {self: 1.0}
        while waiting:
            node = max(waiting, key=lambda node: node.born)
            gradient = waiting.pop(node)
            if not node.inputs:
                node.grad = gradient
                continue
            for x, slope in zip(node.inputs, node.slopes(*[x.data for x in node.inputs])):
                waiting[x] = waiting.get(x, 0) + slope * gradient

class Result(Value):
    def __init__(self, *inputs):
        self.inputs = [x if isinstance(x, Value) else Value(x) for x in inputs]
        super().__init__(self.forward(*[x.data for x in self.inputs]))

class Add(Result):
    def forward(self, a, b): return a + b
    def slopes(self, a, b): return 1, 1
class Multiply(Result):
    def forward(self, a, b): return a * b
    def slopes(self, a, b): return b, a
class Divide(Result):
    def forward(self, a, b): return a / b
    def slopes(self, a, b): return 1 / b, -self.data / b
class Power(Result):
    def forward(self, a, b): return a**b
    def slopes(self, a, b): return b * a ** (b - 1), self.data * np.log(a)
class Tanh(Result):
    def forward(self, a): return np.tanh(a)
    def slopes(self, a): return [1 / np.cosh(a) ** 2]
"""

RIGHT = {"closures": CLOSURES, "slopes": SLOPES, "tape": TAPE, "paths": PATHS, "classes": CLASSES}


def engine(source, *edits):
    """The class in `source`, after replacing the first of each pair of edits with the second."""
    for old, new in zip(edits[::2], edits[1::2], strict=True):
        assert old in source, old
        source = source.replace(old, new)
    names = {}
    exec(compile(source, "student.py", "exec"), names)
    return names["Value"]
