# Times KernSmooth on data from peers.py. Usage: Rscript peers.R FOLDER N CURVES X_ROWS H REPEATS
# H = 0 asks for dpill. Prints the best of REPEATS times, and writes the fits to the folder.
suppressMessages(library(KernSmooth))
arguments <- commandArgs(TRUE)
numbers <- as.numeric(arguments[-1])
n <- numbers[1]; curves <- numbers[2]; x_rows <- numbers[3]; h <- numbers[4]; repeats <- numbers[5]

read_rows <- function(name, rows) {
  connection <- file(file.path(arguments[1], name), "rb")
  on.exit(close(connection))
  lapply(seq_len(rows), function(row) readBin(connection, "double", n))
}
xs <- read_rows("x", x_rows)
ys <- read_rows("y", curves)

fit <- function(x, y) tryCatch(
  locpoly(x, y, degree = 1, bandwidth = if (h > 0) h else dpill(x, y))$y,
  error = function(e) rep(NaN, 401))

seconds <- numeric(repeats)
for (turn in seq_len(repeats)) {
  started <- Sys.time()
  fits <- mapply(fit, xs, ys)
  seconds[turn] <- as.numeric(Sys.time() - started, units = "secs")
}
writeBin(as.vector(fits), file.path(arguments[1], "fits"))
cat(min(seconds))
