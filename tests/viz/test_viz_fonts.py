"""A PNG or PDF never has empty boxes for text in silence."""

import sys
import warnings

import pytest

import autograd_mini as ag
from autograd_mini.viz import fonts

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="sets up Linux's fonts")


@pytest.fixture(autouse=True)
def nothing_remembered(monkeypatch):
    monkeypatch.setattr(fonts, "_drawable", set())


@pytest.mark.parametrize("name", ["y.png", "y.pdf"])
def test_without_fonts_only_svg_is_saved_until_one_is_installed(tmp_path, monkeypatch, name):
    (tmp_path / "fonts.conf").write_text("<fontconfig/>", "utf-8")
    picture = ag.draw(ag.Value(2, "x") * 3)
    with monkeypatch.context() as bare:
        bare.setenv("FONTCONFIG_FILE", str(tmp_path / "fonts.conf"))
        with pytest.raises(RuntimeError, match=r"(?s)no font.*apt install"):
            picture.save(tmp_path / name)
        assert not (tmp_path / name).exists()
        assert picture.save(tmp_path / "y.svg").exists()
    with warnings.catch_warnings(action="error"):
        assert picture.save(tmp_path / name).exists()


def test_a_character_that_no_font_has_is_named(tmp_path):
    rare = "\U00030edd"  # biáng, a noodle
    label = f"<é&\\{rare}"
    with pytest.warns(UserWarning, match=f"no installed font has {rare},") as caught:
        ag.draw(ag.Value(2, label)).save(tmp_path / "y.png")
    assert [warning.filename for warning in caught] == [__file__]
