# Times mgcv's curve and standard errors at 401 points, on data from peers.py.
# Usage: Rscript mgcv.R FOLDER N CURVES X_ROWS WAY REPEATS. Prints the best of REPEATS times, and
# writes the fits to the folder. WAY is REML or GCV.Cp for gam, "reuse" for gam by GCV with one
# set-up for all curves, or "bam".
suppressMessages(library(mgcv))
arguments <- commandArgs(TRUE)
n <- as.numeric(arguments[2]); curves <- as.numeric(arguments[3]); way <- arguments[5]
read <- function(name, rows) matrix(readBin(file.path(arguments[1], name), "double", n * rows), n)
xs <- read("x", as.numeric(arguments[4]))
ys <- read("y", curves)
grid <- function(x) data.frame(x = seq(min(x), max(x), length.out = 401))

anew <- function() sapply(seq_len(curves), function(row) {
  x <- xs[, min(row, ncol(xs))]; y <- ys[, row]
  fit <- if (way == "bam") bam(y ~ s(x, bs = "cr"), discrete = TRUE, nthreads = 2)
         else gam(y ~ s(x, bs = "cr"), method = way)
  predict(fit, grid(x), se.fit = TRUE)$fit
})

reusing <- function() {
  x <- xs[, 1]; y <- ys[, 1]
  setup <- gam(y ~ s(x, bs = "cr"), fit = FALSE)
  basis <- predict(gam(G = setup), grid(x), type = "lpmatrix")
  sapply(seq_len(curves), function(row) {
    setup$y <- ys[, row]
    fit <- gam(G = setup)
    errors <- sqrt(rowSums((basis %*% fit$Vp) * basis))
    basis %*% coef(fit)
  })
}

seconds <- numeric(as.numeric(arguments[6]))
for (turn in seq_along(seconds)) {
  started <- Sys.time()
  fits <- if (way == "reuse") reusing() else anew()
  seconds[turn] <- as.numeric(Sys.time() - started, units = "secs")
}
writeBin(as.vector(fits), file.path(arguments[1], "fits"))
cat(min(seconds))
