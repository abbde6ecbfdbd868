"""Times lars_bregman beside other path solvers. Run `python -m benchmarks --help`."""
