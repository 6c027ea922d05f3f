"""check_engine passes right engines in any style, and names the one cause of each wrong one."""

# ruff: noqa: E501

import sys

import pytest
from student_engines import CLASSES, CLOSURES, PATHS, RIGHT, SLOPES, TAPE, engine

import autograd_mini as ag

SWEEP = CLOSURES[CLOSURES.index("        order, seen =") : CLOSURES.index("\ndef lift")]
RECURSIVE = """\
        def go(node):
            node.push()
            for parent in node._prev: go(parent)
        self.grad = 1.0
        go(self)
"""
RESEEDING = """\
        self.grad = 1.0
        self.push()
        for parent in self._prev: parent.backward()
"""
PREORDER = (
    "seen.add(node)\n", "seen.add(node); order.insert(0, node)\n", "order.append(node)", "pass",
)  # fmt: skip
SEED, TANH, ADD = "        self.grad = 1.0\n", "(1 - t * t) * out.grad", "a + b"
EQUAL = "    def __eq__(a, b): return a.data == b.data\n"
HASH = "    def __hash__(a): return hash(a.data)\n"
NEG = "    def __neg__"

# fmt: off
WRONG = {  # the kind of finding, the operations that it names, the right engine and the edits
    "= in add": ("overwrite", [ADD], CLOSURES, "+= out.grad  #", "= out.grad  #"),
    "= on one side": ("overwrite", ["a * b"], CLOSURES, "other.grad += self", "other.grad = self"),
    "= in tanh": ("overwrite", ["tanh"], CLOSURES, "+= (1 - t", "= (1 - t"),
    "= everywhere": ("overwrite", [ADD, "a * b", "a ** n", "exp", "tanh", "relu"],
        CLOSURES, "+=", "="),
    "= in the sweep": ("overwrite", None, SLOPES, "child.grad +=", "child.grad ="),
    "= on a tape": ("overwrite", None, TAPE, "(x.grad or 0) + ", ""),
    "operands in a dict": ("overwrite", [ADD, "a * b"], PATHS, "self.links:", "dict(self.links).items():"),
    "no upstream in tanh": ("upstream", ["tanh"], CLOSURES, TANH, "1 - t * t"),
    "no upstream in add": ("upstream", [ADD], CLOSURES, "out.grad  # right", "1"),
    "no upstream in multiply": ("upstream", ["a * b"], CLOSURES, "other.data * out.grad", "other.data"),
    "no upstream in power": ("upstream", ["a ** n"], CLOSURES, "(n - 1) * out.grad", "(n - 1)"),
    "no upstream at all": ("upstream", None, SLOPES, "slope * node.grad", "slope"),
    "no upstream on paths": ("upstream", [ADD, "a * b"], PATHS, "share * slope", "slope"),
    "no brackets": ("upstream", ["tanh"], CLOSURES, TANH, "1 - t * t * out.grad"),
    "relu of the gradient": ("upstream", ["relu"], CLOSURES, "out.grad if", "max(out.grad, 0) if"),
    "tanh's rule": ("local rule", ["tanh"], CLOSURES, "1 - t * t", "1 - t"),
    "tanh's rule on x": ("local rule", ["tanh"], CLOSURES, "t * t", "self.data**2"),
    "power's rule": ("local rule", ["a ** n"], CLOSURES, "(n - 1)", "n"),
    "power's rule for squares": ("local rule", ["a ** n"], CLOSURES, " ** (n - 1)", ""),
    "exp's rule": ("local rule", ["exp"], CLOSURES, "+= out.data", "+= self.data"),
    "relu lets all through": ("local rule", ["relu"], CLOSURES, "self.data > 0", "out.data >= 0"),
    "rule not attached": ("local rule", ["exp"], CLOSURES, "out.push = push  # exp", ""),
    "factors exchanged": ("local rule", ["a * b"], SLOPES, "(b.data, a.data)", "(a.data, b.data)"),
    "subtract's sign": ("local rule", ["a - b"], SLOPES, "(1, -1)", "(1, 1)"),
    "divide's sign": ("local rule", ["a / b"], SLOPES, "-a.data / b", "a.data / b"),
    "cos's sign": ("local rule", ["cos"], SLOPES, "-math.sin", "math.sin"),
    "exponent's rule": ("local rule", ["a ** b"], CLASSES, "self.data * np.log(a)", "0"),
    "rsub": ("reflected", ["n - a"], CLOSURES, "-self + other", "self - other"),
    "rtruediv": ("reflected", ["n / a"], SLOPES, "lift(b) / a", "a / b"),
    "rpow": ("reflected", ["n ** a"], SLOPES, "Value(n**a.data", "Value(a.data**n"),
    "rsub as an alias": ("reflected", ["n - a"], TAPE, "operation(lambda a, b: (b - a, -1, 1))", "__sub__"),
    "not reversed": ("order", [], CLOSURES, "reversed(order)", "order"),
    "depth first": ("order", [], CLOSURES, *PREORDER),
    "breadth first": ("order", [], SLOPES, "if users[child] == 0: ready.append(child)",
        "if users[child] >= 0: ready.append(child); users[child] = -1"),
    "tape played forwards": ("order", [], TAPE, "tape.pop()", "tape.pop(0)"),
    "no visited set": ("visited twice", [], CLOSURES, "if node in seen: return", ""),
    "plain recursion": ("visited twice", [], CLOSURES, SWEEP, RECURSIVE),
    "queued by every user": ("visited twice", [], SLOPES, "if users[child] == 0: ", ""),
    "root twice": ("visited twice", [], CLOSURES, SEED, SEED + "        self.push()\n"),
    "total sent down each path": ("visited twice", [], PATHS, "share * slope", "self.grad * slope"),
    "no seed": ("seed", [], CLOSURES, SEED, ""),
    "seed of 0": ("seed", [], SLOPES, "ready = 1,", "ready = 0,"),
    "seed of data": ("seed", [], CLOSURES, "grad = 1.0", "grad = self.data"),
    "seed too late": ("seed", [], CLOSURES, SEED, "", "node.push()\n", "node.push()\n" + SEED),
    "seed is None": ("seed", [], TAPE, "self.grad = 1", "pass"),
    "every node seeded": ("seed", [], CLOSURES, SWEEP, RESEEDING),
    "only the root's rule": ("unreached", [], CLOSURES, "reversed(order)", "[self]"),
    "body indented too far": ("unreached", [], CLOSURES, "        visit(self)\n" + SEED + "    ", "    " + SEED + "        "),
    "no rule is called": ("unreached", [], CLOSURES, "node.push()", "node.push"),
    "operand not recorded": ("unreached", ["tanh"], CLOSURES, "Value(t, (self,))", "Value(t)"),
    "one operand recorded": ("unreached", ["a * b"], CLOSURES, "[self, other]", "[self]"),
    "equal by data": ("identity", [], CLOSURES, NEG, EQUAL + HASH + NEG),
    "visited by data": ("identity", [], CLOSURES, "node in seen", "node.data in seen",
        "add(node)", "add(node.data)"),
    "default argument": ("leftovers", [], CLOSURES, "backward(self)", "backward(self, order=[])",
        "order, seen = [], set()", "seen = set()"),
    "+= in place": ("gradient", [], CLOSURES, NEG,
        "    def __iadd__(a, b):\n        a.data += b.data\n        return a\n" + NEG),
    "wrong value": ("value", ["relu"], CLOSURES, "max(self.data, 0.0)", "abs(self.data)"),
    "no return": ("value", [ADD], CLOSURES, "return out  # add", ""),
    "returns a float": ("value", [ADD], CLOSURES, "return out  # add", "return out.data"),
    "negates in place": ("value", ["-a"], CLOSURES, "return -1 * self", "self.data *= -1; return self"),
    "grad starts at 1": ("interface", [], CLOSURES, "self.grad = 0.0", "self.grad = 1"),
    "no data": ("interface", [], PATHS, ".data", ".number"),
    "numbers not wrapped": ("exception", ["a + n"], CLOSURES, "other = lift(other)  # add", ""),
    "rule called at once": ("exception", [ADD], CLOSURES, "push  # add", "push()"),
    "radd calls itself": ("exception", ["n + a"], CLOSURES, "return self + other", "return other + self"),
    "unhashable": ("exception", None, CLOSURES, NEG, EQUAL + NEG),
    "operand for its data": ("exception", ["a ** n"], CLOSURES, "math.pow(self.data, n)", "self.data ** self"),
    "misspelt": ("exception", ["tanh"], CLOSURES, "math.tanh", "maths.tanh"),
    "exits": ("exception", ["tanh"], CLOSURES, "t = math.tanh(self.data)", "raise SystemExit"),
    "constructor": ("exception", [], PATHS, "links=()", "links"),
    "endless": ("exception", None, SLOPES, "ready.pop(0)", "ready[0]"),
}
# fmt: on


@pytest.mark.parametrize("style", RIGHT)
def test_right_engines_pass(style, capsys):
    report = ag.check_engine(engine(RIGHT[style]))
    assert report and report.grade == 6, report
    assert capsys.readouterr().out == ""


def test_our_own_engine_passes_with_nothing_to_add():
    report = ag.check_engine(ag.Value)
    assert report and report.missing == report.remarks == ()


@pytest.mark.parametrize("name", WRONG)
def test_a_wrong_engine_gets_one_finding_that_names_its_bug(name):
    kind, operations, source, *edits = WRONG[name]
    report = ag.check_engine(engine(source, *edits))
    assert not report and {found.kind for found in report.findings} == {kind}, report
    named = [operation for found in report.findings for operation in found.operations]
    assert operations is None or named == operations, report


@pytest.mark.parametrize("name", WRONG)
def test_the_code_in_a_finding_shows_the_bug_when_pasted(name):
    _, _, source, *edits = WRONG[name]
    found = ag.check_engine(engine(source, *edits)).findings[0]
    if found.kind == "exception" or found.got.startswith(("a ", "None")):
        assert found.code and found.cause
        return
    about, expected = found.expected.split(" = ")
    ours, theirs = {"Value": ag.Value}, {"Value": engine(source, *edits)}
    exec(found.code, ours)
    exec(found.code, theirs)
    assert eval(about, ours) == pytest.approx(float(expected), rel=1e-5)
    assert eval(about, theirs) != pytest.approx(float(expected), rel=1e-5)


def test_a_finding_gives_the_smallest_expression_and_the_cause():
    report = ag.check_engine(engine(*WRONG["= in add"][2:]))
    [found] = report.findings
    assert found.code == "a = Value(3.0)\ny = a + a\ny.backward()"
    assert "Expected a.grad = 2, got 1" in str(report) and "+=" in found.cause
    assert report.grade == 3


def test_several_bugs_are_all_named_in_one_run():
    names = ["no seed", "= in tanh", "exp's rule", "no upstream in power", "rsub", "depth first"]
    report = ag.check_engine(engine(CLOSURES, *[edit for n in names for edit in WRONG[n][3:]]))
    assert sorted(found.kind for found in report.findings) == sorted(WRONG[n][0] for n in names)


def test_limits_are_remarks():
    again, depth = ag.check_engine(engine(CLOSURES)).remarks
    assert "second backward()" in again and "RecursionError" in depth
    assert "every path" in ag.check_engine(engine(PATHS)).remarks[-1]
    assert ag.check_engine(engine(CLASSES)).remarks == ()


def test_gradients_may_be_values_with_a_remark():
    report = ag.check_engine(engine(CLOSURES, "other.data * out.grad", "other * out.grad"))
    assert report, report
    report = ag.check_engine(engine(SLOPES, "ready = 1,", "ready = Value(1),"))
    assert report and any("itself a Value" in remark for remark in report.remarks), report


def test_labels_that_are_built_from_the_operands_stay_small():
    cls = engine(CLOSURES, "self._prev =", "Value.sizes += [n := 1 + sum(p.n for p in parents)]; self.n = n; self._prev =")  # fmt: skip
    cls.sizes = []
    assert ag.check_engine(cls) and max(cls.sizes) < 100_000


def test_what_is_not_written_is_listed_unless_it_is_required():
    report = ag.check_engine(engine(PATHS))
    assert report.checked == ("a + b", "a * b", "relu")
    assert {"a + n", "n * a", "tanh", "exp", "log"} <= set(report.missing)
    [found] = ag.check_engine(engine(PATHS), require="relu tanh").findings
    assert (found.kind, found.operations) == ("missing", ("tanh",))
    assert ag.check_engine(engine(PATHS), require=["+"], up_to=4)
    assert ag.check_engine(engine(PATHS), require=["+"]).grade == 4


@pytest.mark.parametrize("method", ["__pow__", "__neg__", "__rmul__", "exp", "__mul__", "__add__"])
@pytest.mark.parametrize("stub", [None, lambda *operands: None])
def test_what_is_built_on_an_unwritten_operation_is_unwritten_too(method, stub):
    cls = engine(CLOSURES)
    setattr(cls, method, stub) if stub else delattr(cls, method)
    report = ag.check_engine(cls)
    assert report and len(report.missing) > 2, report


def test_plain_numbers_are_unwritten_until_the_engine_makes_a_start_on_them():
    unaware = ("if not isinstance(other, Value): return NotImplemented", "")
    report = ag.check_engine(engine(PATHS, *unaware))
    assert report and "a + n" in report.missing
    started = engine(PATHS, *unaware, "    def relu", "    __radd__ = __add__\n    def relu")
    assert "Wrap a plain number" in ag.check_engine(started).findings[0].cause


def test_a_class_that_does_nothing_does_not_pass():
    class Bare:
        def __init__(self, data):
            self.data, self.grad = data, 0

    assert not ag.check_engine(Bare) and not ag.check_engine(float)
    forward_only = engine(CLOSURES, "def backward", "def later")
    assert ag.check_engine(forward_only, up_to=1) and ag.check_engine(forward_only).grade == 1


def test_an_exception_is_placed_and_its_text_stays_text():
    report = ag.check_engine(engine(CLOSURES, "t = math.tanh(self.data)", "raise OSError('<b>')"))
    assert "OSError: <b>" in str(report) and "in tanh, line" in str(report)
    assert "<b>" not in report._repr_html_()


def test_a_slow_import_inside_a_method_is_not_an_endless_loop(tmp_path, monkeypatch):
    (tmp_path / "slow_to_load.py").write_text("for _ in range(100_000):\n    pass\n")
    monkeypatch.syspath_prepend(tmp_path)
    tracer = sys.gettrace()
    assert ag.check_engine(engine(CLOSURES, "t = math", "import slow_to_load; t = math"))
    assert sys.gettrace() is tracer


def test_bad_arguments_are_refused():
    with pytest.raises(TypeError, match="the class itself"):
        ag.check_engine(ag.Value(1))
    with pytest.raises(ValueError, match="'tanh'.*'tahn'"):
        ag.check_engine(ag.Value, require="tahn")
    with pytest.raises(ValueError, match="up_to"):
        ag.check_engine(ag.Value, up_to=7)


@pytest.mark.parametrize(
    ("edits", "said"),
    [
        ((SEED, "        while True: pass\n"), "✗ An endless loop"),
        (("(self,)", "(self)"), "needs its comma"),
        (("self, data,", "self, data, label,"), "with no other argument"),
        ((NEG, "    def __iadd__(a, b): a.data += b.data; return a\n" + NEG), "Remove __iadd__"),
        ((NEG, "    def negative"), "Write what __sub__ still needs"),
        (("def tanh", "def th"), "Required but missing: tanh\n  Write tanh."),
    ],
)
def test_the_advice_fits_the_slip(edits, said):
    assert said in str(ag.check_engine(engine(CLOSURES, *edits), require="- tanh"))
