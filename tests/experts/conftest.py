import numpy as np
import pytest
from PIL import Image

import workbench as wb


@pytest.fixture
def make_image_sample(tmp_path):
    """A function that writes `images` as numbered video frames, and returns them as a sample."""

    def make_sample(name, images, *, frame_numbers=None, person="unenrolled"):
        directory = tmp_path / name
        directory.mkdir()
        frame_numbers = frame_numbers or range(1, len(images) + 1)
        paths = tuple(directory / f"{number:03}.png" for number in frame_numbers)
        for path, image in zip(paths, images, strict=True):
            Image.fromarray(image.astype(np.uint8)).save(path)
        return wb.Sample(name, person, frame_paths=paths)

    return make_sample


@pytest.fixture(scope="session")
def six_subjects(demo):
    """The samples of each of the first six subjects of the demo corpus."""
    return list(demo.people.values())[:6]


@pytest.fixture(scope="session")
def small_enrolment(six_subjects):
    """Two samples of each of the `six_subjects`."""
    return [sample for samples in six_subjects for sample in samples[:2]]


@pytest.fixture(scope="session")
def later_probes(six_subjects):
    """One sample from the last session of each of the `six_subjects`."""
    return [samples[-1] for samples in six_subjects]
