"""How every demo begins, and how a lesson ends."""

import argparse
import textwrap
from pathlib import Path


def command_line(question, seed=0):
    """A parser with --seed and --out. A demo may add options of its own before parsing."""
    parser = argparse.ArgumentParser(
        description=question, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--seed", type=seed_number, default=seed, help="picks the random numbers")
    parser.add_argument("--out", type=folder, default="out", help="folder for the picture")
    return parser


def conclude(meaning, exercise):
    for paragraph in [f"What it means: {meaning}", f"Exercise: {exercise}"]:
        print(f"\n{textwrap.fill(paragraph, 88)}")


def seed_number(text):
    if not text.isdecimal():
        raise argparse.ArgumentTypeError(f"a seed is a whole number from 0 up, got {text!r}")
    return int(text)


def folder(name):
    Path(name).mkdir(parents=True, exist_ok=True)
    return Path(name)
