"""A check of the code that the fusion explorer generates."""

import sys
from contextlib import redirect_stdout
from io import StringIO


def assert_generated_code_reproduces_readout(explorer):
    """Execute the code as a notebook cell would, and compare its EER, FA and FR."""
    namespace = dict(vars(sys.modules["__main__"]))
    with redirect_stdout(StringIO()) as output:
        exec(explorer.python(), namespace)
    printed_fa_and_fr = output.getvalue().split(", ", 1)[1].strip()

    assert f"fused {namespace['eer']:.1%}" in explorer.text
    assert printed_fa_and_fr in explorer.text
