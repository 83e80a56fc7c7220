# R's loess on simulated data, for tests/smoothing/test_loess.py: Rscript tests/reference/loess.R
set.seed(1)
n <- 60
data <- data.frame(even = seq(0, 1, length.out = n), skewed = 2000 + rexp(n), tied = round(20 * runif(n)))
data$y <- sin(6 * data$even) + rnorm(n, sd = 0.3)
data$w <- runif(n, 0.2, 2)
data[] <- lapply(data, round, 6)
cases <- expand.grid(x = names(data)[1:3], span = c(0.3, 0.75, 1.5), degree = 0:2, stringsAsFactors = FALSE)
cases$weighted <- seq_len(nrow(cases)) %% 2
results <- t(sapply(seq_len(nrow(cases)), function(i) {
  x <- data[[cases$x[i]]]
  fit <- loess(data$y ~ x, weights = data$w^cases$weighted[i], span = cases$span[i],
               degree = cases$degree[i], surface = "direct", statistics = "exact")
  at <- min(x) + diff(range(x)) * c(-0.05, 0, 0.123, 0.5, 0.9, 1)
  unname(c(fit$trace.hat, predict(fit, data.frame(x = at)), fitted(fit)[1:3]))
}))
colnames(results) <- c("trace", paste0("at", 1:6), paste0("fitted", 1:3))
write.csv(data, "tests/reference/loess-data.csv", row.names = FALSE)
write.csv(cbind(cases, results), "tests/reference/loess.csv", row.names = FALSE)
