"""The iteratively reweighted least-angle engine. It knows no loss, penalty or matrix type by name."""
