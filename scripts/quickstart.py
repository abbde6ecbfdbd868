"""Installs the package in .venv, then fits, selects and plots a path on real data."""

from local_venv import run

run("sklearn", "plots/quickstart.py", also=("pandas",))
