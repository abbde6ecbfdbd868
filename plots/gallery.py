"""Regenerates the figures of docs/plots.md, from simulated data and from data that scikit-learn ships."""

from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
from PIL import Image
from sklearn.datasets import load_breast_cancer, load_diabetes

from lars_bregman import bregman_lars, stability_selection, tune
from lars_bregman.plotting import plot_entry_order, plot_loss

FOLDER = Path(__file__).resolve().parent.parent / "docs" / "figures"


def wide_data():
    """Labels that depend on the first five of 5,000 columns."""
    rng = np.random.default_rng(0)
    X = rng.standard_normal((400, 5000))
    return X, rng.logistic(size=400) < X[:, :5] @ [2, -1.7, 1.4, -1.2, 1]


def figures():
    X, y = load_diabetes(return_X_y=True, as_frame=True, scaled=False)
    selection = tune(X, y, loss="gamma", rule="1se")
    path = bregman_lars(X, y, loss="gamma")
    yield "path", path.plot(lam=selection.lam)
    yield "path_norm", path.plot(x="norm")
    yield "entry_order", plot_entry_order(path, lam=selection.lam)
    yield "selection", selection.plot()

    X, y = wide_data()
    yield "path_wide", bregman_lars(X, y, loss="deviance", lambda_min_ratio=0.05).plot(labels=5)
    yield "surface", tune(X, y, loss="deviance", penalty="adaptive").plot(surface=True)
    yield "stability", stability_selection(X, y, loss="deviance").plot()

    X, y = load_breast_cancer(return_X_y=True, as_frame=True)
    X, y = X.filter(like="mean"), y.map({0: "malignant", 1: "benign"}).rename("tumour")
    yield "path_jumps", bregman_lars(X, y, loss="deviance", penalty="scad", lambda_min_ratio=0.02).plot()
    X = X.drop(columns=["mean perimeter", "mean area"])  # nearly functions of the radius
    table = bregman_lars((X - X.mean()) / X.std(), y, loss="deviance").at(0).sandwich().table(exponentiate=True)
    yield "forest", table.plot()
    yield "loss", plot_loss("exponential")


def save(figure, file):
    """A palette of 256 colours keeps the file small."""
    figure.savefig(file, dpi=110)
    plt.close(figure)
    with Image.open(file) as image:
        small = image.convert("RGB").quantize(256, Image.Quantize.MAXCOVERAGE)
    small.save(file, optimize=True)


if __name__ == "__main__":
    FOLDER.mkdir(exist_ok=True)
    for name, ax in figures():
        save(ax.figure, FOLDER / f"{name}.png")
        print(f"Saved docs/figures/{name}.png")
