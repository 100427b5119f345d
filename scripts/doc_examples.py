"""Run the manual's code blocks. ``python -m scripts.doc_examples PAGE...`` stores their output.

A page's ``python`` and ``sh`` blocks run in order, in a copy of docs/examples. A ``text`` block
that directly follows one holds its output. A comment before a block can skip it:

- ``<!-- example: requires MODULE -->`` skips it if MODULE is not installed.
- ``<!-- example: run by ... -->`` names what runs it instead.
"""

import io
import os
import re
import shutil
import subprocess
import sys
from collections.abc import Iterator
from contextlib import chdir, redirect_stdout
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory

from matplotlib import pyplot

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted(ROOT.glob("*/README.md"))]
PAGES += [path for path in sorted(ROOT.glob("docs/**/*.md")) if path.parent.name != "generated"]
EXAMPLE_PATTERN = re.compile(
    r"(?:<!-- example: (?:requires (?P<module>\w+)|(?P<runner>run by [^\n]+)) -->\n)?"
    r"```(?P<language>python|sh)\n(?P<code>.*?)```\n"
    r"(?:\n```text\n(?P<output>.*?)```)?",
    re.DOTALL,
)


def run_shell(code: str) -> str:
    """Return the standard output of `code`, with this interpreter's commands on the PATH."""
    search_path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    environment = os.environ | {"PATH": search_path}
    return subprocess.check_output(["sh", "-ec", code], env=environment, text=True)


def run_python(code: str, namespace: dict[str, object]) -> str:
    with redirect_stdout(io.StringIO()) as output:
        exec(code, namespace)
    pyplot.close("all")
    return output.getvalue()


def run_examples(page: Path) -> Iterator[tuple[re.Match[str], str]]:
    """Yield the match of `EXAMPLE_PATTERN` and the output of each example in `page`."""
    examples = list(EXAMPLE_PATTERN.finditer(page.read_text("utf-8")))
    namespace: dict[str, object] = {"__name__": "__main__"}
    with TemporaryDirectory() as directory, chdir(directory):
        shutil.copytree(ROOT / "docs/examples", directory, dirs_exist_ok=True)
        for example in examples:
            if example["runner"] or (example["module"] and not find_spec(example["module"])):
                continue
            if example["language"] == "sh":
                output = run_shell(example["code"])
            else:
                output = run_python(example["code"], namespace)
            yield example, "".join(f"{line.rstrip()}\n" for line in output.splitlines())


def store_outputs(page: Path) -> None:
    text = page.read_text("utf-8")
    for example, output in reversed(list(run_examples(page))):
        if example["output"] is not None:
            text = text[: example.start("output")] + output + text[example.end("output") :]
    page.write_text(text, "utf-8")


if __name__ == "__main__":
    for argument in sys.argv[1:]:
        store_outputs(Path(argument).resolve())
