"""Every Python block of the README and the docs runs, in order, with one namespace for each page."""

import re
import textwrap
from pathlib import Path

import matplotlib.pyplot as plt
import pytest

ROOT = Path(__file__).resolve().parent.parent
BLOCK = re.compile(r"^ *```python *\n(.*?)^ *```", re.MULTILINE | re.DOTALL)


def python_blocks(text):
    """Each block, padded so that a traceback gives the page's own line numbers."""
    return ["\n" * text.count("\n", 0, match.start(1)) + textwrap.dedent(match[1]) for match in BLOCK.finditer(text)]


PAGES = {
    page.relative_to(ROOT).as_posix(): blocks
    for page in sorted([*ROOT.glob("README.md"), *ROOT.glob("docs/**/*.md")])
    if (blocks := python_blocks(page.read_text(encoding="utf-8")))
}


def test_only_python_blocks_are_found_and_keep_their_line_numbers():
    text = "```python\na = 1\n```\n```sh\nls\n```\n- item\n  ```python\n  b = 2\n  ```\n"
    assert python_blocks(text) == ["\na = 1\n", "\n" * 8 + "b = 2\n"]


@pytest.mark.filterwarnings("ignore:FigureCanvasAgg is non-interactive")
@pytest.mark.parametrize("page", PAGES)
def test_page_runs(page, tmp_path, monkeypatch, request):
    monkeypatch.chdir(tmp_path)
    plt.switch_backend("Agg")
    request.addfinalizer(lambda: plt.close("all"))
    namespace = {"__name__": "__main__"}
    for block in PAGES[page]:
        exec(compile(block, ROOT / page, "exec"), namespace)
