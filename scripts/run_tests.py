"""Installs the package in .venv, then runs the tests. Any arguments go to pytest."""

import sys

from local_venv import run

run("test", "-m", "pytest", *sys.argv[1:])
