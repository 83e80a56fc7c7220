# mgcv's gam on simulated data, for tests/smoothing/test_spline.py: Rscript tests/reference/spline.R
library(mgcv)
set.seed(1)
n <- 80
data <- data.frame(even = seq(0, 1, length.out = n), skewed = 2000 + sort(rexp(n)),
                   tied = sort(round(20 * runif(n))), few = rep(c(0, 1, 2, 5, 9), each = n / 5))
wave <- sin(6 * data$even)
data$y <- wave + rnorm(n, sd = 0.3)
data$w <- runif(n, 0.2, 2)
data$trials <- sample(5:30, n, replace = TRUE)
data$yes <- rbinom(n, 1, plogis(2 * wave))
data$successes <- rbinom(n, data$trials, plogis(wave))
data$count <- rpois(n, 3 * data$w * exp(wave))
data <- data[sample(n), ]
data[] <- lapply(data, round, 6)

models <- list(
  plain = list(y ~ s(x, bs = "cr", k = k), gaussian, 1),
  weighted = list(y ~ s(x, bs = "cr", k = k), gaussian, data$w),
  yes = list(yes ~ s(x, bs = "cr", k = k), binomial, 1),
  trials = list(cbind(successes, trials - successes) ~ s(x, bs = "cr", k = k), binomial, 1),
  count = list(count ~ s(x, bs = "cr", k = k), poisson, 1),
  exposure = list(count ~ s(x, bs = "cr", k = k) + offset(log(w)), poisson, 1)
)
cases <- expand.grid(model = names(models), x = names(data)[1:4], stringsAsFactors = FALSE)
cases$k <- c(even = 10, skewed = 10, tied = 16, few = 10)[cases$x]
rows <- lapply(seq_len(nrow(cases)), function(i) {
  model <- models[[cases$model[i]]]
  own <- cbind(data, x = data[[cases$x[i]]], prior = model[[3]])
  k <- min(cases$k[i], length(unique(own$x)))
  environment(model[[1]]) <- environment()
  fit <- gam(model[[1]], family = model[[2]], data = own, weights = prior, method = "REML",
             control = list(epsilon = 1e-12, newton = list(conv.tol = 1e-10)))
  at <- min(own$x) + diff(range(own$x)) * c(-0.1, 0.02, 0.31, 0.77, 1.2)
  basis <- function(step) predict(fit, data.frame(x = at + step, w = 1), type = "lpmatrix")
  error <- function(gradient) sqrt(rowSums(gradient %*% fit$Vp * gradient))
  eta <- function(step) drop(basis(step) %*% coef(fit))
  mean_at <- function(step) fit$family$linkinv(eta(step))
  gradient <- function(step) fit$family$mu.eta(eta(step)) * basis(step)
  limit <- function(p) fit$family$linkinv(eta(0) + qnorm(p) * error(basis(0)))
  h <- 1e-4 * diff(range(own$x))
  first <- function(f) (f(h) - f(-h)) / (2 * h)
  second <- function(f) (f(h) - 2 * f(0) + f(-h)) / h^2
  found <- data.frame(edf = sum(fit$edf), lower = limit(0.025), upper = limit(0.975),
                      fit0 = mean_at(0), se0 = error(gradient(0)),
                      fit1 = first(mean_at), se1 = error(first(gradient)),
                      fit2 = second(mean_at), se2 = error(second(gradient)))
  data.frame(cases[i, ], at, signif(found, 7), row.names = NULL)
})
write.csv(data, "tests/reference/spline-data.csv", row.names = FALSE)
write.csv(do.call(rbind, rows), "tests/reference/spline.csv", row.names = FALSE)
