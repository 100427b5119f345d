"""Record the README's animation of the fusion explorer: ``python -m scripts.animation``.

It requires Chromium.
"""

from collections.abc import Iterator
from io import BytesIO
from pathlib import Path
from tempfile import TemporaryDirectory

from PIL import Image
from playwright.sync_api import Page, sync_playwright

from tests.browser.servers import CHROMIUM_FLAGS, find_chromium, serve_workbench

OUTPUT_PATH = "docs/explorer.webp"
SNR_STEP_COUNT = 10


def capture_frame(page: Page) -> Image.Image:
    """Wait for the explorer to redraw, and return a screenshot of it."""
    page.wait_for_timeout(1200)
    screenshot = page.locator(".workbench-explorer").screenshot()
    return Image.open(BytesIO(screenshot)).convert("RGB")


def record_frames(page: Page) -> Iterator[tuple[Image.Image, int]]:
    """Sweep the SNR under fixed fusion, then select adaptive fusion.

    Yield each frame with its display duration in milliseconds.
    """
    page.get_by_label("Scores", exact=True).select_option("2. Fixed fusion breaks down")
    page.wait_for_timeout(3000)
    snr_handle = page.locator(".widget-slider", has_text="Signal to noise").locator(".noUi-handle")
    snr_handle.press("Home")
    yield capture_frame(page), 1500
    for step in range(1, SNR_STEP_COUNT + 1):
        snr_handle.press("ArrowRight")
        duration_ms = 2500 if step == SNR_STEP_COUNT else 300
        yield capture_frame(page), duration_ms
    page.get_by_role("button", name="Pin").click()
    page.get_by_label("Rule", exact=True).select_option("adaptive")
    page.wait_for_timeout(2000)
    yield capture_frame(page), 4000


def main() -> None:
    with (
        TemporaryDirectory() as directory,
        serve_workbench(Path(directory), "app") as (address, token),
        sync_playwright() as playwright,
    ):
        browser = playwright.chromium.launch(executable_path=find_chromium(), args=CHROMIUM_FLAGS)
        page = browser.new_page(viewport={"width": 980, "height": 680}, device_scale_factor=1.5)
        page.goto(f"{address}/?token={token}")
        frames, durations_ms = zip(*record_frames(page), strict=True)
    frames[0].save(
        OUTPUT_PATH, save_all=True, append_images=frames[1:], duration=durations_ms, quality=80
    )


if __name__ == "__main__":
    main()
