"""watch: record a run of training as a Movie."""

import math
import os
from array import array
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element

from ... import files, nn
from ...engine.arguments import is_sequence
from ...engine.floats import quietly
from ...nn.losses import Loss
from .. import pages, svg, text
from ..drawing import format_of
from ..network.canvas import Point
from .cases import Cases
from .live import Live
from .screen import Screen, poster
from .stack import Reading, number_of
from .subject import Snapshot, Subject
from .views import view_for

MOST_BYTES = 2_500_000
MOST_FRAMES = 150
_MILLISECONDS = 80  # for each frame, unless there are few


def watch(
    model: Any,
    rows: Any,
    targets: Any,
    *,
    loss: Loss | None = None,
    live: bool = True,
) -> "Movie":
    """A movie of `model` learning these cases, whose first frame is the model as it is now.

    Give it to `fit` as the callback, or call its `capture` in your own loop. `model` is an
    nn.Module, or anything else that is called on a row. `loss` is used only if the run reports no
    loss of its own. With `live`, a notebook shows the run as it goes.

    >>> rows, targets = [[0, 0], [0, 1], [1, 0], [1, 1]], [0, 1, 1, 0]
    >>> model = nn.MLP(2, [4, 1], seed=0)
    >>> movie = watch(model, rows, targets)
    >>> history = nn.fit(model, rows, targets, epochs=20, callback=movie)
    >>> movie
    <Movie of 20 epochs in 21 frames; see it with .save("run.html")>
    """
    for name, function in [("model", model), ("loss", loss or print)]:
        if not callable(function) or isinstance(function, type):
            raise TypeError(f"watch needs a {name} that it can call, got {function!r:.60}")
    rows, targets = (list(x) if isinstance(x, Iterator) else x for x in (rows, targets))
    cases = Cases(model, rows, targets)
    flat = not hasattr(rows, "columns") and not any(map(is_sequence, rows[:1]))
    subject = Subject(model, cases.rows[0], flat)
    cases.check(subject.outputs)
    indexed = len(cases.targets[0]) < subject.outputs
    loss = loss or (nn.softmax_cross_entropy if indexed else nn.squared_error)
    return Movie(subject, cases, loss, live)


@dataclass
class _Frame:
    time: int
    snapshot: Snapshot
    reading: Reading | None = None


class Movie:
    """The frames of a run, which thin out as it grows: close early on, and far apart later."""

    def __init__(self, subject: Subject, cases: Cases, loss: Any, live: bool) -> None:
        self._subject, self._loss, self._view = subject, loss, view_for(subject, cases)
        self._live, self._is_live = Live(self._still, self._repr_html_, self.__repr__), live
        self._clock = "step"
        self._losses = {"loss": array("d"), "validation loss": array("d")}
        self._history: nn.History | None = None
        self._origin = 0  # the time at which that history began
        work = len(self._view.points) * subject.work
        # A large model gets fewer frames: each takes longer to record, and longer to draw.
        affordable = min(100_000 / (1 + len(subject.parameters)), max(40, 1e8 / (1 + work)))
        self._most = int(max(24, min(MOST_FRAMES, affordable)))
        self._digits = 8  # a frame is kept if its time has no more significant binary digits
        self._kept = [self._frame(0)]
        self._latest = self._kept[0]
        self._latest_numbers = subject.numbers()

    @property
    def times(self) -> list[int]:
        """The epoch or step that each frame shows."""
        return [frame.time for frame in self._frames()]

    @property
    def every(self) -> int:
        """How many epochs `fit` may run before it calls again."""
        time = self._latest.time
        return self._spacing(time) - time % self._spacing(time)

    def __call__(self, history: nn.History) -> None:
        """Record the epochs that `fit` has run since it last called."""
        if not isinstance(history, nn.History):
            raise TypeError("a movie is called only by fit. In your own loop, use movie.capture()")
        losses, held_out = self._losses.values()
        if history is not self._history:
            self._history, self._origin, self._clock = history, len(losses), "epoch"
            if (cases := self._view.cases.reordered()) is not None:
                self._view = view_for(self._subject, cases)
                for frame in self._kept if self._subject.copies else ():
                    frame.reading = None
            if not losses:  # the history may go back to before the first frame
                self._kept[0].time = history.epochs - 1
        seen = len(losses) - self._origin
        if new := history.validation_losses[seen:]:
            held_out.extend([math.nan] * (len(losses) - len(held_out)) + new)
        losses.extend(history.losses[seen:])
        self._record()

    def capture(self, loss: Any = None) -> None:
        """Record one step of your own loop, and its loss if you have it to hand."""
        try:
            number = math.nan if loss is None else number_of(loss)
        except (TypeError, ValueError):
            raise TypeError(f"capture takes a loss or nothing, got {loss!r:.60}") from None
        self._losses["loss"].append(number)
        self._history, self._clock = None, "step"
        self._record()

    @property
    def html(self) -> str:
        """A page with play and a scrubber, which needs no other file and no network."""
        frames = self._frames()
        while True:
            screen, captions = self._screen(frames)
            page = pages.page(
                self._title,
                (screen.panes(frame.time, self._read(frame)) for frame in frames),
                [[caption] for caption in captions],
                interval=_pace(frames),
                opensAtEnd=True,
            )
            if (size := len(page.encode())) <= MOST_BYTES or len(frames) <= 2:
                return page
            frames = _spread(frames, max(2, int(0.9 * len(frames) * MOST_BYTES / size)))

    def save(self, path: str | os.PathLike[str]) -> Path:
        """Write the page (.html), a GIF (.gif) or the last frame (.svg), by the name."""
        path = Path(path)
        file_format = format_of(path, ["html", "gif", "svg"])
        if file_format == "gif":
            content = self._gif()
        elif file_format == "svg":
            for frame in self._frames():  # for the loss, which the run may not have reported
                self._read(frame)
            content = self._last_picture().encode()
        else:
            content = self.html.encode()
        files.replace(path, content)
        return path

    def __repr__(self) -> str:
        length = text.count(self._latest.time, self._clock)
        frames = text.count(len(self._frames()), "frame")
        return f'<Movie of {length} in {frames}; see it with .save("run.html")>'

    def _repr_html_(self) -> str:
        return pages.embedded(self.html, self._title, 580, self._still())

    def _ipython_display_(self) -> None:
        self._live.finish()

    @property
    def _title(self) -> str:
        model = self._subject.model
        return f"{getattr(model, '__name__', type(model).__name__)} learning"

    def _spacing(self, time: int) -> int:
        return 1 << max(0, time.bit_length() - self._digits)

    def _frame(self, time: int) -> _Frame:
        self._subject.study()
        frame = _Frame(time, self._subject.snapshot())
        if not self._subject.copies:
            self._read(frame)
        return frame

    def _record(self) -> None:
        time = len(self._losses["loss"])
        if time % self._spacing(time):
            self._latest = _Frame(time, self._subject.snapshot())
        else:
            self._latest = self._frame(time)
            self._kept.append(self._latest)
        if not self._subject.copies:
            self._latest_numbers = self._subject.numbers()
        if len(self._kept) >= self._most and self._digits > 1:
            self._digits -= 1
            self._kept[1:] = [f for f in self._kept[1:] if not f.time % self._spacing(f.time)]
        if self._is_live:
            self._live.refresh()

    def _frames(self) -> list[_Frame]:
        latest, subject = self._latest, self._subject
        if latest is self._kept[-1]:
            return self._kept
        # A model with no true copy can be read only while it still has the same weights.
        readable = (
            not subject.has_new_weights()
            if subject.copies
            else subject.parameters and subject.numbers() == self._latest_numbers
        )
        return self._kept + [latest] * bool(readable or latest.reading)

    def _read(self, frame: _Frame) -> Reading:
        if frame.reading is None:
            frame.reading = frame.snapshot(self._view.points, self._view.probed)
        return frame.reading

    def _screen(self, frames: Sequence[_Frame]) -> tuple[Screen, list[str]]:
        """The screen for some frames, and their captions."""
        readings = list(map(self._read, frames))
        reported = {name: xs for name, xs in self._losses.items() if any(x == x for x in xs)}
        curves = {name: _outline(losses) for name, losses in reported.items()}
        losses = {
            name: {f.time: xs[f.time - 1] for f in frames if 0 < f.time <= len(xs)}
            for name, xs in reported.items()
        }
        if not reported:
            name = getattr(self._loss, "__name__", "<").replace("_", " ")
            name = "loss" if name.startswith("<") else name
            known = [f for f in self._frames() if f.reading]
            losses = {name: {frame.time: self._measure(self._read(frame)) for frame in known}}
            curves = {name: list(losses[name].items())}
        screen = Screen(self._view, readings, curves, self._clock)
        captions = []
        for frame, reading in zip(frames, readings, strict=True):
            parts = [f"{self._clock.capitalize()} {frame.time:,}"]
            parts += [
                f"{name} {text.number(at[frame.time], 3)}"
                for name, at in losses.items()
                if frame.time in at
            ]
            captions.append(" · ".join(filter(None, [*parts, self._view.score(reading)])))
        return screen, captions

    def _measure(self, reading: Reading) -> float:
        """The loss summed over the cases, estimated from the sample if there are many."""
        cases = self._view.cases
        pairs = zip(zip(*self._view.on_cases(reading), strict=True), cases.targets, strict=True)
        with quietly():
            losses = [
                number_of(self._loss(*(x[0] if len(x) == 1 else list(x) for x in pair)))
                for pair in pairs
            ]
        return sum(losses) * cases.total / len(losses)

    def _posters(self, frames: Sequence[_Frame]) -> Iterator[Element]:
        screen, captions = self._screen(frames)
        for frame, caption in zip(frames, captions, strict=True):
            yield poster(screen.panes(frame.time, self._read(frame)), caption)

    def _last_picture(self) -> str:
        return svg.markup(next(self._posters(self._frames()[-1:])))

    def _still(self) -> str:
        return pages.image(self._last_picture(), self._title)

    def _gif(self) -> bytes:
        from .gif import gif

        frames = _spread(self._frames(), 80)
        while len(content := gif(self._posters(frames), _pace(frames))) > MOST_BYTES:
            frames = _spread(frames, int(0.9 * len(frames) * MOST_BYTES / len(content)))
        return content


def _pace(frames: Sequence[_Frame]) -> int:
    return min(500, max(_MILLISECONDS, 7000 // len(frames)))


def _spread(frames: list[_Frame], most: int) -> list[_Frame]:
    """At most so many frames, with the first and the last."""
    if len(frames) <= most:
        return frames
    return [frames[round(place * (len(frames) - 1) / (most - 1))] for place in range(most)]


def _outline(losses: Sequence[float]) -> list[Point]:
    """A long curve in a few hundred points: the lowest and highest of each stretch."""
    points: list[Point] = []
    start = 0
    while start < len(losses):
        stretch = losses[start : start + 1 + min(start // 30, len(losses) // 200)]
        places = {stretch.index(x) for x in (min(stretch), max(stretch)) if x == x}
        points += [(start + place + 1, stretch[place]) for place in sorted(places)]
        start += len(stretch)
    return points + [(len(losses), losses[-1])] * (losses[-1] == losses[-1])
