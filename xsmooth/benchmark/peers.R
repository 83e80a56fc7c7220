# R's smoothers in the benchmark, each tuned on the sample as a skilled user would.

mgcv_version <- function(x, y, grid) unlist(packageVersion("mgcv"))

with_limits <- function(values, error, level, edf, inverse = identity) {
  half_width <- qnorm((1 + level) / 2) * error
  list(
    values = inverse(values), lower = inverse(values - half_width),
    upper = inverse(values + half_width), extras = c(edf = edf)
  )
}

# The default of 10 basis functions cannot follow a spike, and the penalty tames a larger number.
by_mgcv <- function(x, y, grid, level, response, basis) {
  k <- min(40, max(length(unique(x)) %/% 2, 9))
  family <- switch(toString(response), bernoulli = binomial(), poisson = poisson(), gaussian())
  model <- mgcv::gam(y ~ s(x, bs = basis, k = k), family = family, method = "REML")
  found <- predict(model, data.frame(x = grid), se.fit = TRUE)
  with_limits(found$fit, found$se.fit, level, sum(model$edf), family$linkinv)
}

plain <- function(x, y, grid, level, response) by_mgcv(x, y, grid, level, response, "cr")

adaptive <- function(x, y, grid, level, response) by_mgcv(x, y, grid, level, response, "ad")

# The span by Hurvich, Simonoff and Tsai's corrected Akaike criterion.
local_quadratic <- function(x, y, grid, level) {
  n <- length(y)
  aicc <- function(span) tryCatch({
    model <- loess(y ~ x, span = span)
    trace <- model$trace.hat
    if (trace < n - 3) log(mean(residuals(model)^2)) + 2 * (trace + 1) / (n - trace - 2) else Inf
  }, error = function(error) Inf, warning = function(warning) Inf)
  spans <- exp(seq(log(max(10 / n, 0.03)), 0, length.out = 12))
  model <- loess(y ~ x, span = spans[which.min(sapply(spans, aicc))])
  # It gives nothing beyond the data, so it is continued level.
  found <- predict(model, data.frame(x = pmin(pmax(grid, min(x)), max(x))), se = TRUE)
  with_limits(found$fit, found$se.fit, level, model$trace.hat)
}

# Plain generalised cross-validation now and then interpolates, which a penalty of 1.4 prevents.
# The built-in search would pass the pole that this puts at n / 1.4 degrees of freedom.
cubic_spline <- function(x, y, grid) {
  fit <- function(spar) smooth.spline(x, y, spar = spar, penalty = 1.4, tol = 1e-6 * diff(range(x)))
  models <- lapply(seq(-0.2, 1.5, 0.05), fit)
  scores <- sapply(models, function(each) if (1.4 * each$df < length(y)) each$cv.crit else Inf)
  model <- models[[which.min(scores)]]
  list(values = predict(model, grid)$y, extras = c(edf = model$df))
}
