"""Face images from the demo corpus, and locators fitted to them."""

from itertools import islice

import av
import cv2
import pytest

from workbench.features.face.component_training import fit_detector
from workbench.features.face.detection import locate
from workbench.utils.files import get_resource_path

SUBJECT_DIRECTORIES = sorted(
    path for path in get_resource_path("data/demo").iterdir() if path.is_dir()
)
TRAINING_SUBJECT_COUNT = 12


def read_frames(path, *, start, stop=None, step=1):
    with av.open(str(path)) as container:
        frames = islice(container.decode(video=0), start, stop, step)
        return [frame.to_ndarray(format="gray") for frame in frames]


@pytest.fixture(scope="session")
def training_faces():
    """A few (image, eyes) pairs for each training subject."""
    clips = [
        read_frames(directory / "1/login1.mp4", start=5, step=25)
        for directory in SUBJECT_DIRECTORIES[:TRAINING_SUBJECT_COUNT]
    ]
    return [[(image, locate(image).eyes) for image in clip] for clip in clips]


@pytest.fixture(scope="session")
def held_out_images():
    """One 192 x 160 image of each subject who is not in `training_faces`."""
    return [
        read_frames(directory / "2/login1.mp4", start=20, stop=21)[0]
        for directory in SUBJECT_DIRECTORIES[TRAINING_SUBJECT_COUNT:]
    ]


@pytest.fixture(scope="session")
def component_detector(training_faces):
    return fit_detector(training_faces)


@pytest.fixture(scope="session")
def apply_similarity():
    """A function that transforms a demo image, and returns the result and the matrix."""

    def transform_image(image, *, scale=1.0, degrees=0.0, shift=(0, 0), size=(160, 192)):
        matrix = cv2.getRotationMatrix2D((80, 96), degrees, scale)
        matrix[:, 2] += shift
        return cv2.warpAffine(image, matrix, size, borderMode=cv2.BORDER_REPLICATE), matrix

    return transform_image
