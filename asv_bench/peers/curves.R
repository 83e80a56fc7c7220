# Times a loop over curves from racing.py. Usage: Rscript curves.R FOLDER WAY N CURVES SETTING SECONDS
# Repeats it for SECONDS, prints the best time, and writes the fits to the folder.
arguments <- commandArgs(TRUE)
folder <- arguments[1]; way <- arguments[2]
numbers <- as.numeric(arguments[-(1:2)])
n <- numbers[1]; curves <- numbers[2]; setting <- numbers[3]; patience <- numbers[4]

read_rows <- function(name) {
  connection <- file(file.path(folder, name), "rb")
  on.exit(close(connection))
  lapply(seq_len(curves), function(row) readBin(connection, "double", n))
}
xs <- read_rows("x")
ys <- read_rows("y")

fit <- switch(way,
  # The setting is the bandwidth, or 0 for dpill's.
  locpoly = {
    suppressMessages(library(KernSmooth))
    function(x, y) tryCatch(
      locpoly(x, y, degree = 1, bandwidth = if (setting > 0) setting else dpill(x, y))$y,
      error = function(e) rep(NaN, 401))
  },
  # The setting is delta, as a share of the range of x, which is in order.
  lowess = function(x, y) lowess(x, y, delta = setting * (x[n] - x[1]))$y,
  adaptive = {
    suppressMessages(library(mgcv))
    function(x, y) {
      grid <- data.frame(x = seq(min(x), max(x), length.out = 401))
      predict(gam(y ~ s(x, bs = "ad"), method = "REML"), grid, se.fit = TRUE)$fit
    }
  })

seconds <- c()
while (sum(seconds) < patience) {
  started <- Sys.time()
  fits <- mapply(fit, xs, ys)
  seconds <- c(seconds, as.numeric(Sys.time() - started, units = "secs"))
}
writeBin(as.vector(fits), file.path(folder, "fits"))
cat(min(seconds))
