# Times glmnet inside R. Arguments: a folder of raw doubles written by peers.py, then name=value options.
suppressMessages(library(glmnet))
arguments <- commandArgs(trailingOnly = TRUE)
setwd(arguments[1])
pairs <- strsplit(arguments[-1], "=")
option <- setNames(lapply(pairs, function(pair) type.convert(pair[2], as.is = TRUE)), sapply(pairs, `[`, 1))
read <- function(name) if (file.exists(name)) readBin(name, "double", file.size(name) / 8)

shape <- read("shape")
x <- if (file.exists("indptr")) {
  sparseMatrix(i = read("indices"), p = read("indptr"), x = read("X"), dims = shape, index1 = FALSE)
} else {
  matrix(read("X"), shape[1], shape[2])
}
y <- read("y")
weights <- read("weights")
offset <- read("offset")
lambdas <- read("lambdas")

quasi_family <- function(family, variance, loss) {
  family$variance <- variance
  family$dev.resids <- function(y, mu, wt) 2 * wt * loss(y, mu)
  family
}
family <- switch(option$loss,
  deviance = "binomial",
  gamma = Gamma(link = "log"),
  exponential = quasi_family(
    quasibinomial(),
    function(mu) 2 * (mu * (1 - mu))^1.5,
    function(y, mu) y * sqrt((1 - mu) / mu) + (1 - y) * sqrt(mu / (1 - mu))
  ),
  tweedie = quasi_family(quasipoisson(), function(mu) mu^1.5, function(y, mu) 2 * (sqrt(y) - sqrt(mu))^2 / sqrt(mu)),
  option$loss
)

if (option$job == "cv") {
  set.seed(0)
  run <- function() cv.glmnet(x, y, family = family, nfolds = 10)
} else {
  glmnet.control(fdev = 0, devmax = 1)
  run <- function() {
    glmnet(x, y, family, weights, offset,
      lambda = lambdas, standardize = FALSE, control = list(thresh = option$thresh, maxit = 1e8)
    )
  }
}

# Loads the compiled code and Matrix's methods, so that even a single run is warm.
invisible(glmnet(matrix(rnorm(60), 20), rep(0:1, 10), "binomial"))
times <- c()
while (length(times) < option$min_runs || (length(times) < option$max_runs && sum(times) < option$budget)) {
  start <- Sys.time() # system.time() rounds to milliseconds
  fit <- run()
  times <- c(times, as.numeric(Sys.time() - start, units = "secs"))
}

writeBin(min(times), "seconds")
if (option$job == "path") {
  writeBin(as.numeric(fit$a0), "intercepts")
  writeBin(as.numeric(as.matrix(fit$beta)), "coefficients")
}
