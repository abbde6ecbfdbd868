"""Trace the exponential loss on the Wisconsin breast cancer data, choose λ on held-out rows, and save path.png."""

from sklearn.datasets import load_breast_cancer
from sklearn.model_selection import train_test_split

from lars_bregman import bregman_lars

data = load_breast_cancer(as_frame=True)
X, y = data.data, data.target.map({0: "malignant", 1: "benign"}).rename("diagnosis")
X_train, X_held_out, y_train, y_held_out = train_test_split(X, y, stratify=y, random_state=0)

path = bregman_lars(X_train, y_train, loss="exponential", lambda_min_ratio=0.005)
selection = path.select(X_held_out, y_held_out)
print(selection.fit.summary())
path.plot(lam=selection.lam).figure.savefig("path.png", dpi=150)
print("Saved path.png")
