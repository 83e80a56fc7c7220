library(mgcv)

fit <- function(x, y, grid, level, k = 20) {
  model <- gam(y ~ s(x, k = k), method = "REML")
  found <- predict(model, data.frame(x = grid), se.fit = TRUE)
  half_width <- qnorm((1 + level) / 2) * found$se.fit
  list(
    values = found$fit, lower = found$fit - half_width, upper = found$fit + half_width,
    extras = c(edf = sum(model$edf))
  )
}
