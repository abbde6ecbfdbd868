"""Runs Python in the checkout's own .venv, after creating it and installing the package there."""

import os
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
PYTHON = ROOT / ".venv" / ("Scripts/python.exe" if os.name == "nt" else "bin/python")


def run(extra: str, *arguments: str, also: tuple[str, ...] = ()) -> None:
    if not PYTHON.exists():
        venv.create(ROOT / ".venv", with_pip=True)
    print(f"Installing lars_bregman[{extra}] in .venv", flush=True)
    install = [PYTHON, "-m", "pip", "install", "--quiet", "--disable-pip-version-check", "--editable", f".[{extra}]"]
    sys.exit(subprocess.call([*install, *also], cwd=ROOT) or subprocess.call([PYTHON, *arguments], cwd=ROOT))
