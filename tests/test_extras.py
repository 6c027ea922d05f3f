"""A missing package gives advice that can be followed where the program is running."""

import pytest

from autograd_mini import extras


@pytest.mark.parametrize(
    ("in_browser", "ending"),
    [
        (False, ': pip install a b\n(or pip install ".[fast]" in a checkout of autograd_mini)'),
        (True, ", and so cannot be done in this browser. Walk."),
    ],
)
def test_advice(monkeypatch, in_browser, ending):
    monkeypatch.setattr(extras, "IN_BROWSER", in_browser)
    with pytest.raises(ImportError) as caught, extras.needed("flying", "a b", "fast", "Walk."):
        import no_such_package  # noqa: F401
    assert str(caught.value) == f"flying needs a and b{ending}"
    assert caught.value.__cause__.name == "no_such_package"
