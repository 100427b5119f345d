"""The wall time of each command, expert, rule, figure and notebook, with an empty cache.

Each runs in a new process, on a small input and on a large one.
"""

import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from functools import partial
from tempfile import TemporaryDirectory

import workbench as wb
from benchmarks import inputs
from benchmarks.harness import ROOT, format_duration, get_data_path

HEADER = "| Call | Small | Large |"
EXPERT_NAMES = (
    "speech_gmm",
    "gmm_ubm",
    "phonetic_gmm",
    "posterior_union",
    "universal_compensation",
    "recommended_speech",
    "eigenfaces",
    "concatenation",
    "face_svm",
    "eigenlips",
    "recommended_face",
)
_FAILURE_TEXT = "not possible"

# A row's name, a function that times one input, and the small and large inputs.
Job = tuple[str, Callable[..., str], list]


def _time_python(*arguments: str, cache_directory: str = "", recompile: bool = False) -> str:
    """Return the formatted run time of a Python process, or `_FAILURE_TEXT` if it fails."""
    with TemporaryDirectory() as directory:
        variables = {"WORKBENCH_CACHE": cache_directory or directory, "PYTHONPATH": str(ROOT)}
        if recompile:
            variables["NUMBA_CACHE_DIR"] = directory
        start = time.perf_counter()
        process = subprocess.run(
            [sys.executable, *arguments],
            cwd=directory,
            env=os.environ | variables,
            capture_output=True,
        )
        return _FAILURE_TEXT if process.returncode else format_duration(time.perf_counter() - start)


def _time_code(code: str, *, recompile: bool = False) -> str:
    return _time_python("-c", f"import workbench as wb\n{code}", recompile=recompile)


def _time_on_scores(code: str, paths: list[str]) -> str:
    return _time_code(f"scores = wb.read_scores(*{paths!r})\n{code}")


def _time_subcommand(name: str, arguments: list[str]) -> str:
    return _time_python("-m", "workbench", name, *arguments)


def _time_expert(name: str, corpus: str, *, recompile: bool = False) -> str:
    code = f"wb.run(wb.load_corpus({corpus!r}), {{'expert': wb.experts.{name}()}}, snr_db=0)"
    return _time_code(code, recompile=recompile)


def _time_figure(name: str, corpus: str) -> str:
    """Time a figure with an empty cache, and again with the cache that the first run filled."""
    arguments = "-m", "workbench", "figures", name, "--corpus", corpus
    with TemporaryDirectory() as cache_directory:
        cold_time = _time_python(*arguments, cache_directory=cache_directory)
        if cold_time == _FAILURE_TEXT:
            return cold_time
        return f"{cold_time}, then {_time_python(*arguments, cache_directory=cache_directory)}"


def _iter_jobs() -> Iterator[Job]:
    corpora = ["demo", str(get_data_path("vidtimit"))]
    score_files = [
        [str(ROOT / "data/scores/vidtimit.csv.gz")],
        [inputs.get_bssr1_path(system) for system in inputs.BSSR1_SYSTEMS],
    ]
    yield "`import workbench`", _time_code, [""]
    yield "`workbench --help`", partial(_time_subcommand, "--help"), [[]]
    yield "`read_scores`", partial(_time_on_scores, ""), score_files
    yield "`explore.fusion`", partial(_time_on_scores, "wb.explore.fusion(scores)"), score_files
    yield "`load_corpus`", _time_code, [f"wb.load_corpus({corpus!r})" for corpus in corpora]
    time_first_call = partial(_time_expert, "speech_gmm", recompile=True)
    yield "`speech_gmm`, first ever call (compiles)", time_first_call, corpora
    for name in ("evaluate", "fuse"):
        yield f"`workbench {name}`", partial(_time_subcommand, name), score_files
    voxceleb_files = [str(get_data_path("scores/voxceleb1-h/scores.parquet").resolve())]
    yield "`workbench fuse` on VoxCeleb1-H", partial(_time_subcommand, "fuse"), [voxceleb_files]
    yield "`workbench figures`, all", partial(_time_subcommand, "figures"), [[]]
    for name in EXPERT_NAMES:
        yield f"expert `{name}`", partial(_time_expert, name), corpora
    for name in wb.fusion.RULES:
        code = f"wb.fusion.fuse(scores, wb.fusion.RULES[{name!r}])"
        yield f"rule `{name}`", partial(_time_on_scores, code), score_files
    for name in wb.papers.names():
        yield f"figure `{name}`", partial(_time_figure, name), corpora
    time_notebook = partial(_time_python, "-m", "jupyter", "execute")
    for path in sorted(ROOT.glob("notebooks/*.ipynb")):
        yield f"notebook `{path.stem}`", time_notebook, [str(path)]


def iter_rows(name_filter: str) -> Iterator[list[str]]:
    for name, time_input, job_inputs in _iter_jobs():
        if name_filter in name:
            cells = [time_input(job_input) for job_input in job_inputs]
            if len(cells) == 1:  # the job has no large input
                cells.append("")
            yield [name, *cells]
