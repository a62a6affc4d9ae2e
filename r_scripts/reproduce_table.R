# Reproduces the results of `pygmh table` from its stored counts, in base R alone.
#
#   Rscript reproduce.R [RUN_FOLDER [OUTPUT.csv]]
#
# The default folder is the one that holds this script. It recomputes results.csv and strata.csv, but
# for Monte Carlo p-values, and exits with 1 if they differ. This file is the same for every run:
# names and labels are only ever read as data.
#
# A table has `cells` (row, column, stratum, count), and the levels' `labels` and `scores`.

FIGURES <- c("statistic", "df", "pvalue", "estimate", "standard_error", "low", "high", "events", "nominal_pvalue", "z")

strata_of <- function(table, columns_vary = TRUE) {
  Filter(function(x) {
    sum(x$count) >= 2 && length(unique(x$row)) > 1 && (!columns_vary || length(unique(x$column)) > 1)
  }, split(table$cells, table$cells$stratum))
}

totals_of <- function(x, side, levels) {
  totals <- numeric(levels)
  totals[sort(unique(x[[side]]))] <- rowsum(x$count, x[[side]])
  totals
}

scores_of <- function(totals, fixed, kind) {
  ranks <- cumsum(totals) - (totals - 1) / 2
  padded <- if (totals[length(totals)] == 0) totals + 0.5 else totals
  logrank <- 1 - cumsum(padded / rev(cumsum(rev(padded))))
  switch(kind, rank = ranks, ridit = ranks / sum(totals), modridit = ranks / (sum(totals) + 1),
         logrank = logrank, logrank_ties = ave(logrank, totals), fixed)
}

# What one person of each cell adds to G, about the stratum's mean: a score, or a row of indicators.
centred <- function(x, table, side, is_scored) {
  totals <- totals_of(x, side, length(table$labels[[side]]))
  values <- if (is_scored) {
    cbind(scores_of(totals, table$scores[[side]], table$kinds[[side]])[x[[side]]])
  } else {
    outer(x[[side]], seq_along(totals), "==") + 0
  }
  values <- sweep(values, 2, values[1, ])
  sweep(values, 2, colSums(values * x$count) / sum(x$count))
}

chi_square <- function(Q, df) list(statistic = Q, df = df, pvalue = pchisq(Q, df, lower.tail = FALSE))

generalized <- function(table, scores_rows, scores_columns, is_signed = FALSE) {
  size <- as.numeric(lengths(table$labels))
  is_scored <- c(scores_rows, scores_columns)
  is_large <- !any(is_scored) && (prod(size) > 2500 || prod(size)^2 * length(unique(table$cells$stratum)) > 1e8)
  if (is_large || any(size[!is_scored] > 200) || anyNA(unlist(table$scores[is_scored]))) return(list(df = 0))
  G <- W <- 0
  for (x in strata_of(table)) {
    u <- centred(x, table, "row", scores_rows)
    v <- centred(x, table, "column", scores_columns)
    G <- G + as.vector(crossprod(u * x$count, v))
    W <- W + kronecker(crossprod(v * x$count, v), crossprod(u * x$count, u)) / (sum(x$count) - 1)
  }
  varies <- diag(as.matrix(W)) > 0
  if (!any(varies)) return(list(df = 0))
  W <- W[varies, varies, drop = FALSE]
  parts <- eigen(cov2cor(W), symmetric = TRUE)
  kept <- parts$values > 1e-12 * parts$values[1]
  rotated <- crossprod(parts$vectors[, kept, drop = FALSE], G[varies] / sqrt(diag(W)))
  test <- chi_square(sum(rotated^2 / parts$values[kept]), sum(kept))
  c(test, if (is_signed) list(z = sign(G[1]) * sqrt(test$statistic)))
}

# The strata as a data frame of a, b / c, d, where `event` says which columns count as the first.
fours <- function(strata, event = function(column) column == 1) {
  cell <- function(row, is_event) {
    vapply(strata, function(x) sum(x$count[x$row == row & event(x$column) == is_event]), 0)
  }
  x <- data.frame(a = cell(1, TRUE), b = cell(1, FALSE), c = cell(2, TRUE), d = cell(2, FALSE))
  within(x, { n1 <- a + b; n2 <- c + d; N <- n1 + n2 })
}

# Where a condition that holds at `start` ceases to, on the way to `end`.
last_true <- function(holds, start, end, halvings = 55) {
  for (step in seq_len(halvings)) {
    middle <- (start + end) / 2
    is_true <- holds(middle)
    start <- ifelse(is_true, middle, start)
    end <- ifelse(is_true, end, middle)
  }
  start
}

ratio <- function(estimate, variance, z) {
  error <- if (is.finite(log(estimate))) sqrt(variance) else NA
  reach <- if (isTRUE(error > 0)) z * error else NA
  list(estimate = estimate, standard_error = error, low = estimate / exp(reach), high = estimate * exp(reach))
}

difference <- function(estimate, limits, error = NA) {
  if (!isTRUE(limits[1] < limits[2])) limits <- c(NA, NA)
  list(estimate = estimate, standard_error = error, low = max(limits[1], -1), high = min(limits[2], 1))
}

odds_ratio <- function(x, z) with(x, {
  psi <- sum(a * d / N) / sum(b * c / N)
  ratio(psi, sum((a * d + psi * b * c) * (a + d + psi * (b + c)) / N^2) / (2 * sum(a * d / N)^2), z)
})

risk_ratio <- function(x, z) with(x, {
  R <- sum(a * n2 / N)
  S <- sum(c * n1 / N)
  ratio(R / S, sum((n1 * n2 * (a + c) - a * c * N) / N^2) / (R * S), z)
})

# Miettinen and Nurminen's interval for the risk ratio, searched for on the log scale.
ratio_score <- function(x, z) with(x, {
  estimate <- risk_ratio(x, z)$estimate
  if (is.na(estimate)) return(list())
  accepts <- function(log_ratio) {
    theta <- exp(log_ratio)
    B <- (n1 + c) * theta + n2 + a
    p2 <- 2 * (a + c) / (B + sqrt(((n1 + c) * theta - n2 - a)^2 + 4 * theta * b * d))
    p1 <- theta * p2
    variances <- (p1 * (1 - p1) / n1 + theta^2 * p2 * (1 - p2) / n2) * N / (N - 1)
    sum((a * n2 - theta * c * n1) / N)^2 <= z^2 * sum((n1 * n2 / N)^2 * variances)
  }
  limit <- function(end) exp(last_true(accepts, min(max(log(estimate), -55), 55), end))
  list(estimate = estimate, low = if (estimate > 0) limit(-60) else 0, high = if (estimate < Inf) limit(60) else Inf)
})

proportion <- function(estimate, limits, ...) {
  if (!isTRUE(limits[1] < limits[2])) limits <- c(NA, NA)
  list(estimate = estimate, low = max(limits[1], 0), high = min(limits[2], 1), ...)
}

rate <- function(events, n, settings, z) {
  p <- events / n
  tail <- (1 - settings$confidence_level) / 2
  limits <- if (n > 0) switch(
    settings$rate_interval,
    clopper_pearson = qbeta(c(tail, 1 - tail), events + 0:1, n - events + 1:0),
    wald = p + c(-z, z) * sqrt(p * (1 - p) / n),
    wilson = (events + z^2 / 2 + c(-z, z) * sqrt(n * p * (1 - p) + z^2 / 4)) / (n + z^2)
  )
  proportion(p, limits, events = events)
}

adjusted_rate <- function(x, row, z) with(x, {
  w <- n1 * n2 / N / sum(n1 * n2 / N)
  n <- if (row == 1) n1 else n2
  p <- (if (row == 1) a else c) / n
  error <- sqrt(sum(w^2 * p * (1 - p) / n))
  proportion(sum(w * p), sum(w * p) + c(-z, z) * error, standard_error = error)
})

logit <- function(x, is_odds, correction, z) {
  has_zero <- with(x, if (is_odds) a * b * c * d == 0 else a * c == 0)
  if (!nrow(x) || (any(has_zero) && correction == 0)) return(list())
  with(x[c("a", "b", "c", "d")] + ifelse(has_zero, correction, 0), {
    logs <- if (is_odds) log(a * d / (b * c)) else log(a / (a + b) * (c + d) / c)
    w <- 1 / if (is_odds) 1 / a + 1 / b + 1 / c + 1 / d else b / (a * (a + b)) + d / (c * (c + d))
    ratio(exp(sum(w * logs) / sum(w)), 1 / sum(w), z)
  })
}

# Miettinen and Nurminen's variance of each stratum, at the likeliest risks that differ by delta.
restricted <- function(x, delta) with(x, {
  delta <- rep_len(delta, length(a))
  over <- function(count, p) count / pmax(p, 1e-150)
  rises <- function(p) over(a, p + delta) + over(c, p) > over(b, 1 - p - delta) + over(d, 1 - p)
  p2 <- ifelse(delta == 0, (a + c) / N, last_true(rises, pmax(-delta, 0), pmin(1 - delta, 1)))
  p1 <- pmin(pmax(p2 + delta, 0), 1)
  (p1 * (1 - p1) / n1 + p2 * (1 - p2) / n2) * N / (N - 1)
})

risk_difference <- function(x, method, settings, z) with(x, {
  W <- sum(n1 * n2 / N)
  w <- n1 * n2 / N / W
  own <- a / n1 - c / n2
  estimate <- sum((a * d - b * c) / N) / W
  P <- sum((n1^2 * c - n2^2 * a + n1 * n2 * (n2 - n1) / 2) / N^2) / W^2
  Q <- sum((a * d + b * c) / (2 * N)) / W^2
  sato <- if (estimate * P + Q > 1e-14 * Q) estimate * P + Q else 0
  wald <- function(centre, error) difference(centre, centre + c(-z, z) * error, error)
  score <- function(delta) (estimate - delta) / sqrt(sum(w^2 * restricted(x, delta)))
  margin_test <- function(Z) list(statistic = Z, pvalue = switch(
    settings$alternative, less = pnorm(Z), greater = pnorm(-Z), 2 * pnorm(-abs(Z))
  ))
  wilson <- function(events, n) {
    v <- events * (n - events) / n^3
    spread <- if (any(v > 0)) v else 1 / n
    k <- z^2 * sum(w^2 * spread) / sum(w * sqrt(spread))^2
    lower <- function(y) sum(w * 2 * y^2 / (n * (2 * y + k + sqrt(k * (k + 4 * n^2 * v)))))
    limits <- c(lower(events), lower(n - events))
    sum(w^2 / n) * limits * (1 - limits)
  }
  summary_score <- function() {
    accepts <- function(delta) (own - delta)^2 <= qnorm(0.975)^2 * restricted(x, delta)
    low <- last_true(accepts, own, -1)
    high <- last_true(accepts, own, 1)
    weights <- (2 * qnorm(0.975) / (high - low))^2
    wald(sum(weights * (low + high) / 2) / sum(weights), 1 / sqrt(sum(weights)))
  }
  switch(
    method,
    `_binomial` = wald(estimate, sqrt(sum(w^2 * (a * b / n1^3 + c * d / n2^3)))),
    `_mn` = difference(estimate, vapply(c(-1, 1), function(end) {
      last_true(function(delta) !isTRUE(abs(score(delta)) > z), estimate, end)
    }, 0)),
    `_newcombe` = difference(estimate, estimate + c(-z, z) * sqrt(wilson(a, n1) + rev(wilson(c, n2)))),
    `_klingenberg` = difference(
      estimate, if (Q > 0 || abs(P * W) > 1e-14) estimate + z^2 * P / 2 + c(-z, z) * sqrt(sato + (z * P / 2)^2) else NA
    ),
    `_summary_score` = summary_score(),
    `_margin` = margin_test(score(settings$margin)),
    `_summary_score_margin` = with(summary_score(), margin_test((estimate - settings$margin) / standard_error)),
    wald(estimate, sqrt(sato))
  )
})

mantel_haenszel <- function(x, correction, is_withheld, is_as_in_r = FALSE) with(x, {
  if (!nrow(x)) return(list(df = 0))
  variance <- sum(n1 * n2 * (a + c) * (b + d) / (N^2 * (N - 1)))
  deviation <- sum((a * d - b * c) / N)
  if (is_as_in_r && abs(deviation) < correction - 1e-9) correction <- 0
  z <- sign(deviation) * max(abs(deviation) - correction, 0) / sqrt(variance)
  c(chi_square(z^2, 1), if (!is_withheld) list(z = z))
})

breslow_day <- function(x, tarone, is_nominal) with(x, {
  psi <- sum(a * d / N) / sum(b * c / N)
  if (nrow(x) < 2 || !is.finite(log(psi))) return(list(df = 0))
  e <- last_true(function(e) (a - e) * (d - e) > psi * (b + e) * (c + e), -pmin(b, c), pmin(a, d), 80)
  v <- 1 / (1 / (a - e) + 1 / (b + e) + 1 / (c + e) + 1 / (d - e))
  test <- chi_square(max(sum(e^2 / v) - if (tarone) sum(e)^2 / sum(v) else 0, 0), nrow(x) - 1)
  test$nominal_pvalue <- test$pvalue
  if (!is_nominal && sum(1 / (N - 1)) > 0.2 * sqrt(2 * test$df)) test$pvalue <- NA
  test
})

# For each stratum, the shifts of a that its margins allow and their log chances.
outcomes <- function(x) lapply(split(x, seq_len(nrow(x))), function(y) with(y, {
  shift <- -min(a, d):min(b, c)
  list(shift = shift, log = dhyper(a + shift, n1, n2, a + c, log = TRUE) - dhyper(a, n1, n2, a + c, log = TRUE))
}))

log_sum <- function(logs) if (any(is.finite(logs))) max(logs) + log(sum(exp(logs - max(logs)))) else -Inf

exact <- function(x, first_cells, level, is_withheld) {
  if (!nrow(x)) return(list())
  total <- Reduce(function(left, right) {
    logs <- tapply(outer(left$log, right$log, "+"), outer(left$shift, right$shift, "+"), log_sum)
    list(shift = as.numeric(names(logs)), log = as.vector(logs))
  }, outcomes(x))
  shift <- total$shift
  chances <- function(log_odds) exp(total$log + log_odds * shift - log_sum(total$log + log_odds * shift))
  test <- list(statistic = first_cells, pvalue = min(sum(chances(0)[total$log <= total$log[shift == 0] + 1e-7]), 1))
  if (is_withheld) return(test)
  root <- function(is_below) exp(last_true(function(log_odds) is_below(chances(log_odds)), -60, 60, 62))
  c(test, list(
    estimate = if (min(shift) == 0) 0 else if (max(shift) == 0) Inf else root(function(p) sum(p * shift) < 0),
    low = if (min(shift) == 0) 0 else root(function(p) sum(p[shift >= 0]) < (1 - level) / 2),
    high = if (max(shift) == 0) Inf else root(function(p) sum(p[shift <= 0]) > (1 - level) / 2)
  ))
}

# Each half of the strata is listed, with equally likely sets merged, and the halves are matched.
# Sets that the other strata cannot make likelier than the observed one are merged too.
zelen <- function(x) {
  if (nrow(x) < 2) return(list(df = 0))
  tilt <- with(x, log((sum(a * d / N) + 0.5) / (sum(b * c / N) + 0.5)))
  strata <- lapply(outcomes(x[order(x$N), ]), function(one) within(one, log <- log + tilt * shift))
  gain <- sum(vapply(strata, function(one) max(one$log), 0))
  halves <- lapply(split(strata, seq_len(nrow(x)) %% 2), Reduce, f = function(sets, one) {
    all <- data.frame(
      shift = c(outer(sets$shift, one$shift, "+")), log = c(outer(sets$log, one$log, "+")),
      mass = c(outer(sets$mass, one$log, "+")), gain = sets$gain[1] - max(one$log)
    )
    all$log[all$log + all$gain < 0] <- -1e30
    all <- all[order(all$shift, all$log), ]
    kind <- cumsum(c(TRUE, diff(all$shift) != 0 | diff(all$log) > 1e-11))
    transform(all[!duplicated(kind), ], mass = as.vector(tapply(all$mass, kind, log_sum)))
  }, init = list(shift = 0, log = 0, mass = 0, gain = gain))
  left <- split(halves[[1]], halves[[1]]$shift)
  right <- split(halves[[2]], 0 - halves[[2]]$shift)
  masses <- vapply(intersect(names(left), names(right)), function(shift) {
    partners <- right[[shift]]
    running <- c(-Inf, Reduce(function(x, y) log_sum(c(x, y)), partners$mass, accumulate = TRUE))
    with(left[[shift]], c(
      log_sum(mass + running[1 + findInterval(1e-7 - log, partners$log)]), log_sum(mass) + max(running)
    ))
  }, c(0, 0))
  everything <- log_sum(masses[2, ])
  list(statistic = exp(-everything), df = 0, pvalue = min(exp(log_sum(masses[1, ]) - everything), 1))
}

liu_agresti <- function(table, z) {
  strata <- strata_of(table)
  cuts <- lapply(rev(sort(unique(table$cells$column))[-1]), function(cut) fours(strata, function(x) x >= cut))
  R <- sum(vapply(cuts, function(x) with(x, sum(a * d / N)), 0))
  psi <- R / sum(vapply(cuts, function(x) with(x, sum(b * c / N)), 0))
  total <- 0
  for (s in seq_along(cuts)) for (j in seq_len(s)) total <- total + with(cuts[[s]], (if (j < s) 2 else 1) * sum(
    (psi * b * cuts[[j]]$c * (n2 + (psi - 1) * c) + cuts[[j]]$a * d * (psi * n1 - (psi - 1) * a)) / N^2
  ))
  ratio(psi, total / R^2, z)
}

mann_whitney <- function(table, z) {
  each <- vapply(strata_of(table, FALSE), function(x) {
    x$column <- match(x$column, sort(unique(x$column)))
    first <- totals_of(x[x$row == 1, ], "column", max(x$column))
    second <- totals_of(x[x$row == 2, ], "column", max(x$column))
    n <- c(sum(first), sum(second))
    wins <- (cumsum(second) - second / 2) / n[2]
    losses <- 1 - (cumsum(first) - first / 2) / n[1]
    chance <- sum(first * wins) / n[1]
    variance <- sum(c(sum(first * (wins - chance)^2), sum(second * (losses - chance)^2)) / (n * (n - 1)))
    c(prod(n) / (sum(n) + 1), chance, if (min(n) > 1) variance else NA)
  }, c(0, 0, 0))
  if (!length(each)) return(list())
  w <- each[1, ] / sum(each[1, ])
  chance <- sum(w * each[2, ])
  error <- sqrt(sum(w^2 * ifelse(is.na(each[3, ]), (each[2, ] - chance)^2, each[3, ])))
  limits <- if (error > 1e-14) plogis(qlogis(chance) + c(-z, z) * error / (chance * (1 - chance))) else c(NA, NA)
  list(estimate = chance, standard_error = error, low = limits[1], high = limits[2])
}

# Scores that the user gave order the columns, and those with one score are merged.
in_score_order <- function(table) {
  if (table$kinds$column == "given") {
    table$cells$column <- match(table$scores$column, sort(unique(table$scores$column)))[table$cells$column]
  }
  table$kinds$column <- "modridit"
  table
}

only_levels <- function(table, side, levels) {
  table$cells[[side]] <- match(table$cells[[side]], levels)
  table$cells <- table$cells[!is.na(table$cells[[side]]), ]
  table$labels[[side]] <- table$labels[[side]][levels]
  scores <- table$scores[[side]][levels]
  table$scores[[side]] <- if (anyNA(scores) && length(levels) <= 2) seq_along(levels) else scores
  table
}

# The table itself, and with a control each other arm against it.
analyses_of <- function(table, control) {
  arms <- if (is.na(control)) integer() else seq_along(table$labels$row)[-control]
  c(list(table), lapply(arms, function(arm) {
    pair <- only_levels(table, "row", c(arm, control))
    if (length(table$labels$column) <= 2 || !nrow(pair$cells)) return(pair)
    only_levels(pair, "column", sort(unique(pair$cells$column)))
  }))
}

recomputed <- function(measure, table, settings, is_withheld) {
  z <- -qnorm((1 - settings$confidence_level) / 2)
  if (startsWith(measure, "risk_row_")) return(with(table$cells[table$cells$row == substring(measure, 10), ], {
    rate(sum(count[column == 1]), sum(count), settings, z)
  }))
  if (startsWith(measure, "adjusted_")) return(adjusted_rate(fours(strata_of(table, FALSE)), substring(measure, 19), z))
  if (endsWith(measure, "_crude")) {
    table$cells$stratum <- rep(1, nrow(table$cells))
    measure <- sub("_crude", "", measure)
  }
  if (is_withheld && grepl("^(odds_|risk_|cumulative_odds_ratio|mann_whitney)", measure)) return(list())
  follows <- function(peer) identical(settings$conventions, peer)
  event <- if (endsWith(measure, "_column_2")) 2 else 1
  varying <- function(columns_vary = TRUE) fours(strata_of(table, columns_vary), function(x) x == event)
  if (startsWith(measure, "risk_difference")) {
    x <- varying(FALSE)
    return(if (nrow(x)) risk_difference(x, substring(measure, 16), settings, z) else list())
  }
  switch(
    sub("_(column_2|monte_carlo)$", "", measure),
    correlation = generalized(table, TRUE, TRUE, measure == "correlation" && length(table$labels$row) > 2),
    row_means = generalized(table, FALSE, TRUE),
    column_means = generalized(table, TRUE, FALSE),
    general = generalized(table, FALSE, FALSE),
    van_elteren = generalized(in_score_order(table), FALSE, TRUE, length(table$labels$row) == 2 && !is_withheld),
    cumulative_odds_ratio = liu_agresti(in_score_order(table), z),
    mann_whitney = mann_whitney(in_score_order(table), z),
    mh = mantel_haenszel(varying(), 0, is_withheld),
    mh_corrected = mantel_haenszel(varying(), 0.5, is_withheld, follows("r")),
    breslow_day = breslow_day(varying(), FALSE, follows("sas")),
    breslow_day_tarone = breslow_day(varying(), TRUE, follows("sas")),
    zelen = zelen(varying()),
    exact = exact(varying(), fours(list(table$cells))$a, settings$confidence_level, is_withheld),
    odds_ratio = odds_ratio(varying(), z),
    risk_ratio = risk_ratio(varying(FALSE), z),
    risk_ratio_mn = ratio_score(varying(FALSE), z),
    odds_ratio_logit = logit(varying(), TRUE, settings$zero_correction, z),
    risk_ratio_logit = logit(varying(), FALSE, settings$zero_correction, z),
    mantel_fleiss = with(varying(), list(statistic = min(
      sum(pmin(a, d) - (a * d - b * c) / N), sum(pmin(b, c) + (a * d - b * c) / N)
    ))),
    stop("results.csv has an unknown measure: ", measure)
  )
}

# The rows of strata.csv for one 2 x 2 table, of the strata that hold somebody.
by_stratum <- function(table, is_withheld) {
  strata <- split(table$cells, table$cells$stratum)
  do.call(rbind, lapply(c("odds_ratio", "risk_ratio", "risk_difference"), function(measure) {
    own <- t(vapply(strata, function(cells) {
      table$cells <- cells
      figures_of(recomputed(measure, table, table$settings, is_withheld), c("estimate", "low", "high"))
    }, c(estimate = 0, low = 0, high = 0)))
    weight <- with(fours(strata), (N >= 2) / N * switch(measure, odds_ratio = b * c, risk_ratio = n1 * c, n1 * n2))
    cbind(own, weight = weight / if (is_withheld) NA else sum(weight))
  }))
}

figures_of <- function(found, names) vapply(names, function(name) as.numeric(c(found[[name]], NA)[1]), 0)

# Prints each number of a file that is not the recomputed one, and returns how many there are.
count_differences <- function(file, reported, results, is_skipped = FALSE) {
  given <- matrix(as.numeric(as.matrix(reported[colnames(results)])), nrow(reported))
  is_pvalue <- endsWith(colnames(results), "pvalue")[col(given)]
  allowed <- ifelse(is_pvalue, 1e-6 * results + 1e-300, 1e-8 * abs(results) + 1e-10)
  agrees <- ifelse(
    is.finite(given) & is.finite(results), abs(given - results) <= allowed,
    (is.na(given) & is.na(results)) | (!is.na(given == results) & given == results)
  )
  wrong <- which(!agrees & !is_skipped)
  cat(sprintf(
    "%s differs: line %d, column %s has %.12g, but R gives %.12g\n", file,
    as.integer(rownames(reported))[row(given)[wrong]] + 1L, colnames(results)[col(given)[wrong]], given[wrong], results[wrong]
  ), sep = "")
  length(wrong)
}

reproduce <- function(folder, output = NA) {
  read <- function(name, ...) read.csv(file.path(folder, name), na.strings = "", ...)
  counts <- read("counts.csv", colClasses = "numeric")
  levels <- read("levels.csv", colClasses = c(label = "character", score = "numeric"))
  settings <- read("settings.csv", colClasses = c(row_scores = "character", column_scores = "character"))
  if (!is.null(settings$weighted)) {
    stop("these results rest on a sampling design, which this script does not recompute. Run pygmh verify.", call. = FALSE)
  }
  reported <- read("results.csv", colClasses = "character", check.names = FALSE)
  # Outside a UTF-8 locale, R leaves a byte-order mark on the first heading.
  names(reported) <- sub("^\\xef\\xbb\\xbf", "", names(reported), perl = TRUE, useBytes = TRUE)
  # Runs of format version 2 lack these settings and columns.
  if (is.null(settings$needs_treatment)) {
    settings$needs_treatment <- FALSE
    settings$rate_interval <- "none"
    FIGURES <- setdiff(FIGURES, c("nominal_pvalue", "z"))
  }
  analyses <- do.call(c, lapply(settings$table, function(k) {
    sides <- split(levels[levels$table == k, ], levels$side[levels$table == k])[c("row", "column")]
    kinds <- lapply(settings[k, c("row_scores", "column_scores")], function(x) if (is.na(x)) "fixed" else x)
    analyses_of(list(
      cells = counts[counts$table == k, ], labels = lapply(sides, `[[`, "label"),
      scores = lapply(sides, `[[`, "score"), kinds = setNames(kinds, names(sides)), settings = settings[k, ]
    ), settings$control[k])
  }))
  # Each analysis opens with the row of the correlation, and has rows of n/N once its event is known.
  analysis <- cumsum(reported$measure == "correlation")
  stopifnot(max(analysis) == length(analyses))
  has_event <- tapply(reported$measure == "risk_row_1", analysis, any)
  is_withheld <- vapply(seq_along(analyses), function(k) with(analyses[[k]], {
    (length(labels$column) == 2 && !has_event[k]) || as.logical(settings$needs_treatment)
  }), NA)
  results <- t(vapply(seq_len(nrow(reported)), function(line) {
    table <- analyses[[analysis[line]]]
    # Zelen's test has no figures where it needs too many steps, which pygmh verify confirms.
    is_skipped <- reported$measure[line] == "zelen" && is.na(reported$statistic[line])
    found <- if (is_skipped) list(df = 0) else {
      recomputed(reported$measure[line], table, table$settings, is_withheld[analysis[line]])
    }
    figures_of(found, FIGURES)
  }, numeric(length(FIGURES))))
  is_sampled <- outer(endsWith(reported$measure, "_monte_carlo"), endsWith(FIGURES, "pvalue"), "&")
  results[is_sampled] <- NA
  frame <- data.frame(analysis, measure = reported$measure, results)
  if (is.na(output)) print(frame, digits = 6) else write.csv(frame, output, row.names = FALSE, na = "")
  wrong <- count_differences("results.csv", reported, results, is_sampled)

  is_fourfold <- vapply(analyses, function(x) all(lengths(x$labels) == 2) && nrow(x$cells) > 0, NA)
  if (any(is_fourfold)) {
    strata <- read("strata.csv", colClasses = "character")
    strata <- strata[as.numeric(strata$n) > 0, ]
    own <- do.call(rbind, Map(by_stratum, analyses[is_fourfold], is_withheld[is_fourfold]))
    stopifnot(nrow(own) == nrow(strata))
    wrong <- wrong + count_differences("strata.csv", strata, own[, colnames(own) %in% names(strata), drop = FALSE])
  }
  cat(sprintf("%d rows recomputed in %s: %d differences.\n", nrow(frame), R.version.string, wrong))
  wrong
}

if (sys.nframe() == 0L) {
  script <- sub("^--file=", "", grep("^--file=", commandArgs(), value = TRUE))
  arguments <- commandArgs(trailingOnly = TRUE)
  folder <- if (length(arguments)) arguments[1] else dirname(gsub("~+~", " ", script, fixed = TRUE))
  quit(status = as.integer(reproduce(folder, arguments[2]) > 0))
}
