import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import lars_bregman

PACKAGE = Path(lars_bregman.__file__).parent


@pytest.mark.skipif(os.name != "posix", reason="needs a POSIX home folder")
def test_it_runs_where_neither_the_package_nor_home_can_be_written(tmp_path):
    code = (
        "import lars_bregman as lb; print(lb.__file__)\n"
        "print(lb.bregman_lars([[0], [1], [2]], [1, 3, 5], 'gaussian').at(0).coef.round(6))"
    )
    copy = shutil.copytree(PACKAGE, tmp_path / PACKAGE.name, ignore=shutil.ignore_patterns("__pycache__"))
    # A file in the way of each cache folder stops root too, whom permissions would not.
    for folder in {module.parent for module in copy.rglob("*.py")}:
        (folder / "__pycache__").touch()
    home = {"HOME": str(copy / "__pycache__")}
    child = subprocess.run([sys.executable, "-c", code], cwd=tmp_path, env=home, capture_output=True, text=True)
    assert child.stdout.splitlines() == [str(copy.resolve() / "__init__.py"), "[2.]"], child.stderr
