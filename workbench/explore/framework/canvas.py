"""A matplotlib figure in the browser, with resizing, pointer events and blitting."""

from collections.abc import Callable, Iterable
from io import BytesIO
from typing import Any

import numpy as np
import traitlets
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from PIL import Image

from workbench.explore.framework.frontend import RecoverableWidget, read_asset, read_module

PointerHandler = Callable[[float, float], object]

_MAX_PIXEL_COUNT = 4e6
_CSS_PIXELS_PER_INCH = 96


class CanvasWidget(RecoverableWidget):
    """The kernel's side of ``canvas.js``.

    `value` is the figure as a JPEG. `image_boxes` are the axes that hold images, and
    `pointer_boxes` those that handle the pointer. A box is (left, top, right, bottom), in
    fractions of the figure's size.
    """

    _esm = read_module("canvas.js")
    _css = read_asset("explorer.css")
    value = traitlets.Bytes().tag(sync=True)
    image_boxes: Any = traitlets.List().tag(sync=True)
    pointer_boxes: Any = traitlets.List().tag(sync=True)
    frame_count = traitlets.Int().tag(sync=True)


class Canvas:
    """A figure whose rendered image is replaced in place, without flicker.

    Animated artists are blitted over a cached background, which is many times faster than a full
    redraw. Between the two is a cached layer of artists that rarely change, which is redrawn when
    one of them is stale. With no animated artists, or after `invalidate`, everything is redrawn.
    """

    def __init__(self, figure: Figure) -> None:
        self.figure = figure
        self.widget = CanvasWidget()
        self._default_size = _CSS_PIXELS_PER_INCH * figure.get_size_inches()
        self._agg = FigureCanvasAgg(figure)
        self._animated_artists: list[Artist] = []
        self._cached_artists: list[Artist] = []
        self._background: Any = None
        self._cached_layer: Any = None
        self._pointer_handlers: dict[Axes, PointerHandler] = {}
        self._dragged_ax: Axes | None = None

    def add_animated[ArtistT: Artist](self, artist: ArtistT, *, is_cached: bool = False) -> ArtistT:
        """Register `artist` for blitting, in the cached layer if `is_cached`, and return it."""
        artists = self._cached_artists if is_cached else self._animated_artists
        artists.append(artist)
        return artist

    def connect_pointer(self, ax: Axes, handler: PointerHandler) -> None:
        """Call ``handler(x, y)``, in data coordinates, on a click or drag in `ax`."""
        self._pointer_handlers[ax] = handler

    def handle_pointer(self, x: float, y: float, *, is_press: bool = True) -> bool:
        """Dispatch a press or a drag, and return whether any axes handled it.

        `x` and `y` are fractions of the figure's width and height, from the top left.
        """
        pixel = x * self.figure.bbox.width, (1 - y) * self.figure.bbox.height
        if is_press:
            pressed_axes = (ax for ax in self._pointer_handlers if ax.bbox.contains(*pixel))
            self._dragged_ax = next(pressed_axes, None)
        ax = self._dragged_ax
        if ax is None or ax not in self._pointer_handlers:
            return False
        clipped_pixel = np.clip(np.array(pixel), *(ax.bbox.padded(-0.01).get_points()))
        self._pointer_handlers[ax](*ax.transData.inverted().transform(clipped_pixel).tolist())
        return True

    def resize(self, width: float, height: float, pixel_ratio: float) -> None:
        """Resize to `width` by `height` CSS pixels, each of `pixel_ratio` device pixels."""
        scale = min(np.divide((width, height), self._default_size))
        zoom = float(np.clip(scale**0.7, 0.7, 1.6))  # text grows more slowly than the figure
        max_pixel_ratio = (_MAX_PIXEL_COUNT / width / height) ** 0.5
        self.figure.set_dpi(_CSS_PIXELS_PER_INCH * zoom * min(pixel_ratio, max_pixel_ratio))
        self.figure.set_size_inches(
            width / _CSS_PIXELS_PER_INCH / zoom, height / _CSS_PIXELS_PER_INCH / zoom
        )
        self.invalidate()

    def invalidate(self) -> None:
        """Discard the cached background, after a change to an artist that is not animated."""
        self._background = None

    def clear(self) -> None:
        """Remove all axes, artists and pointer handlers."""
        self.figure.clear()
        self._animated_artists.clear()
        self._cached_artists.clear()
        self._pointer_handlers.clear()
        self.invalidate()

    def refresh(self) -> None:
        """Render the figure and send it to the browser."""
        with self.widget.hold_sync():
            if self._background is None or not self._animated_artists:
                self._draw_background()
            if self._cached_layer is None or any(artist.stale for artist in self._cached_artists):
                self._draw_cached_layer()
            else:
                self._agg.restore_region(self._cached_layer)
            for artist in self._animated_artists:
                self.figure.draw_artist(artist)
            self.widget.value = self._encode_jpeg()
            self.widget.frame_count += 1

    def _get_boxes(self, axes: Iterable[Axes]) -> list[list[float]]:
        to_figure = self.figure.transFigure.inverted()
        boxes = (ax.bbox.padded(-1).transformed(to_figure) for ax in axes)
        return [np.round([box.x0, 1 - box.y1, box.x1, 1 - box.y0], 4).tolist() for box in boxes]

    def _draw_background(self) -> None:
        artists = self._cached_artists + self._animated_artists
        for artist in artists:
            artist.set_animated(True)
        self._agg.draw()
        for artist in artists:
            artist.set_animated(False)  # savefig omits animated artists
        self._background = self._agg.copy_from_bbox(self.figure.bbox)
        self._cached_layer = None
        self.widget.image_boxes = self._get_boxes(ax for ax in self.figure.axes if ax.images)
        self.widget.pointer_boxes = self._get_boxes(self._pointer_handlers)

    def _draw_cached_layer(self) -> None:
        self._agg.restore_region(self._background)
        for artist in self._cached_artists:
            self.figure.draw_artist(artist)
            artist.stale = False
        self._cached_layer = self._agg.copy_from_bbox(self.figure.bbox)

    def _encode_jpeg(self) -> bytes:
        pixels = self._agg.buffer_rgba()
        size = pixels.shape[1], pixels.shape[0]
        image = Image.frombuffer("RGBX", size, pixels, "raw", "RGBX", 0, 1)
        buffer = BytesIO()
        image.save(buffer, "jpeg", quality=90, subsampling=0)
        return buffer.getvalue()
