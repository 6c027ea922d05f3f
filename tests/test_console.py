"""Printing to a stream that is not UTF-8, as a pipe on Windows is not."""

import io
import sys

import pytest

from autograd_mini import console


def printed(monkeypatch, encoding, thing):
    stream = io.TextIOWrapper(io.BytesIO(), encoding, newline="")
    with monkeypatch.context() as patch:
        patch.setattr(sys, "stdout", stream)
        print(thing(), end="", flush=True)
    return stream.buffer.getvalue().decode(encoding)


@pytest.mark.parametrize(
    ("encoding", "expected"),
    [
        ("utf-8", "∂é/∂θ₁ = ½ × −3 → Δλ… 权"),
        ("cp1252", "dé/dtheta1 = ½ × -3 -> Deltalambda… \\u6743"),
        ("ascii", "d\\xe9/dtheta1 = 1/2 * -3 -> Deltalambda... \\u6743"),
    ],
)
def test_only_what_cannot_be_encoded_is_spelt_out(monkeypatch, encoding, expected):
    text = "∂é/∂θ₁ = ½ × −3 → Δλ… 权"
    assert printed(monkeypatch, encoding, lambda: console.printable(text)) == expected


@pytest.mark.parametrize("encoding", ["ascii", "cp437", "cp932", "cp1251", "gbk", "utf-8"])
def test_every_character_prints(monkeypatch, encoding):
    text = "".join(map(chr, [*range(0x3000), 0xD800, 0x1D465]))
    assert printed(monkeypatch, encoding, lambda: console.printable(text)).endswith(("x", "𝑥"))


@pytest.mark.parametrize("stream", [None, io.StringIO()])
def test_a_stream_without_an_encoding_takes_anything(monkeypatch, stream):
    monkeypatch.setattr(sys, "stdout", stream)
    assert console.printable("∂y") == "∂y"
