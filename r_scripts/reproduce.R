# Reproduces the results of a pygmh run from its stored tables, in base R alone.
#
#   Rscript reproduce.R [RUN_FOLDER [OUTPUT.csv]]
#
# The default folder is the one that holds this script. It prints the results, compares them with
# results.csv and omnibus.csv, and exits with 1 if they differ. This file is the same for every
# run: names and labels are only ever read as data. Of the purification rules it replays the median.
#
# A table is an array [group, score, stratum], with the attributes block and matching_score for its
# strata. Group 1 is the reference group.

# Q = G' W^- G, its df and p. `score_rows` gives C_h from a stratum's column totals.
generalized <- function(counts, score_rows) {
  G <- 0
  W <- 0
  covariance <- function(totals) diag(totals * sum(totals), length(totals)) - outer(totals, totals)
  for (h in seq_len(dim(counts)[3])) {
    n <- counts[, , h]
    N <- sum(n)
    C <- score_rows(colSums(n))
    # Whole numbers until the last division, so that an empty level gives an exact zero.
    G <- G + as.vector((N * n - outer(rowSums(n), colSums(n))) %*% t(C)) / N
    V_c <- C %*% covariance(colSums(n)) %*% t(C)
    W <- W + kronecker(V_c, covariance(rowSums(n))) / (N^2 * (N - 1))
  }
  varies <- diag(as.matrix(W)) > 0
  if (!any(varies)) {
    return(c(NA, 0, NA))
  }
  spectrum <- eigen(cov2cor(W[varies, varies, drop = FALSE]), symmetric = TRUE)
  kept <- spectrum$values > 1e-10
  standardized <- (G / sqrt(diag(W)))[varies]
  Q <- sum(crossprod(spectrum$vectors[, kept], standardized)^2 / spectrum$values[kept])
  c(Q, sum(kept), pchisq(Q, sum(kept), lower.tail = FALSE))
}

every_level <- function(totals) diag(length(totals))

logrank_scores <- function(totals) {
  padded <- totals + 0.5 * (totals[length(totals)] == 0)
  scores <- 1 - cumsum(padded / rev(cumsum(rev(padded))))
  t(scores - scores[which.max(totals)])
}

# Liu and Agresti's cumulative odds ratio, and the variance of its logarithm.
odds_ratio <- function(counts) {
  above <- function(group) {
    from_top <- matrix(counts[group, dim(counts)[2]:1, ], dim(counts)[2])
    t(apply(from_top, 2, cumsum))[, -dim(counts)[2], drop = FALSE]
  }
  n_R <- apply(counts[1, , , drop = FALSE], 3, sum)
  n_F <- apply(counts[2, , , drop = FALSE], 3, sum)
  N <- n_R + n_F
  a <- above(1)
  b <- n_R - a
  c <- above(2)
  d <- n_F - c
  R <- sum(a * d / N)
  psi <- R / sum(b * c / N)
  if (!is.finite(log(psi))) {
    return(list(psi = psi, variance = NA))
  }
  if (ncol(a) == 1) { # Robins, Breslow and Greenland's, in Phillips and Holland's form.
    total <- sum((a * d + psi * b * c) * (a + d + psi * (b + c)) / N^2) / 2
    return(list(psi = psi, variance = total / R^2))
  }
  total <- 0
  for (s in seq_len(ncol(a))) {
    for (j in seq_len(s)) {
      terms <- psi * b[, s] * c[, j] * (n_F + (psi - 1) * c[, s]) +
        a[, j] * d[, s] * (psi * n_R - (psi - 1) * a[, s])
      total <- total + (1 + (j < s)) * sum(terms / N^2)
    }
  }
  list(psi = psi, variance = total / R^2)
}

# One row of results. `totals` is the [group, score] table of everyone who answered the item.
item_results <- function(counts, totals) {
  observed <- colSums(totals) > 0
  scores <- which(observed) - 1
  counts <- counts[, observed, , drop = FALSE]
  row <- data.frame(
    categories = length(scores), n_reference = sum(totals[1, ]), n_focal = sum(totals[2, ]),
    n_matched = sum(counts), statistic = NA, df = 0, pvalue = NA, p_uncorrected = NA, odds_ratio = NA,
    delta = NA, delta_se = NA, smd = NA, smd_se = NA, effect_size = NA, range = max(scores, 0) - c(scores, 0)[1],
    effect_size_se = NA, matched_reference = sum(counts[1, , ]), matched_focal = sum(counts[2, , ])
  )
  if (length(scores) < 2 || sum(counts) == 0) {
    return(row)
  }
  sizes <- apply(counts, c(1, 3), sum)
  means <- apply(counts, c(1, 3), function(n) sum(scores * n)) / sizes
  variance_of <- function(n) sum(n * (scores - sum(scores * n) / sum(n))^2) / (sum(n) - 1)
  variances <- apply(counts, 3, function(n) variance_of(colSums(n)))

  harmonic <- sizes[1, ] * sizes[2, ] / colSums(sizes)
  if (sum(variances) > 0) {
    correction <- if (length(scores) == 2) diff(scores) / 2 else 0
    deviation <- pmax(abs(sum(harmonic * (means[2, ] - means[1, ]))) - c(correction, 0), 0)
    Q <- deviation^2 / sum(harmonic * variances)
    row[c("statistic", "df", "pvalue", "p_uncorrected")] <- c(Q[1], 1, pchisq(Q, 1, lower.tail = FALSE))
  }
  odds <- odds_ratio(counts)
  row[c("odds_ratio", "delta")] <- c(odds$psi, -2.35 * log(odds$psi))
  row$delta_se <- 2.35 * sqrt(odds$variance)
  weights <- sizes[2, ] / sum(sizes[2, ])
  row$smd <- sum(weights * (means[2, ] - means[1, ]))
  row$smd_se <- sqrt(sum(weights^2 * variances / harmonic))
  deviation <- sqrt(variance_of(colSums(totals)[observed]))
  row[c("effect_size", "effect_size_se")] <- c(row$smd, row$smd_se) / deviation
  row
}

working_columns <- c("effect_size_se", "matched_reference", "matched_focal", "by_delta", "p_uncorrected", "range")

# A rule that a run does not state is the one from before it could be stated.
with_defaults <- function(rules) {
  unstated <- list(
    min_focal_size = rules$min_group_size, min_total_size = 0, privacy_floor = 0, lowest = 0, step = 1,
    median = 0, outside = "", withheld = "", weighted = 0, no_mean_reference = "", no_mean_focal = "",
    statistics = "association", class_rule = "", polytomous_class_rule = ""
  )
  modifyList(unstated, as.list(rules))
}

item_numbers <- function(text) as.integer(strsplit(as.character(text), " ")[[1]])

has_class <- function(rows, rules) {
  !is.na(rows$pvalue) & rows$matched_reference >= rules$min_group_size &
    rows$matched_focal >= rules$min_focal_size & rows$n_matched >= rules$min_total_size
}

# An item's class rule, with its effect and standard error on that rule's measure.
measured <- function(row, rules) {
  rule <- list(measure = "delta", b = rules$delta_b, c = rules$delta_c, at_threshold = "higher", c_test = "one_sided")
  if (!row$by_delta) {
    rule <- list(measure = "effect_size", b = rules$effect_b, c = rules$effect_c, at_threshold = "lower", c_test = "none")
  }
  rule[c("test", "counts_unmatched")] <- list("corrected", FALSE)
  stated <- if (row$by_delta) rules[["class_rule"]] else rules$polytomous_class_rule
  for (pair in strsplit(strsplit(stated, " ")[[1]], "=")) rule[[pair[1]]] <- type.convert(pair[2], as.is = TRUE)
  measure <- sub("_over_range", "", rule$measure)
  factor <- if (measure == rule$measure) 1 else 1 / row$range
  if (as.logical(rule$counts_unmatched)) factor <- factor * row$matched_focal / row$n_focal
  rule[c("effect", "error")] <- list(factor * row[[measure]], factor * row[[paste0(measure, "_se")]])
  if (isTRUE(rule$effect > 0)) {
    rule[c("b", "c")] <- list(c(rule$b_for_focal, rule[["b"]])[1], c(rule$c_for_focal, rule[["c"]])[1])
  }
  rule$reaches <- if (rule$at_threshold == "higher") `>=` else `>`
  rule
}

# On delta for two scores, or on the effect size for more, whatever the rule cuts.
size_of_class_c <- function(row, rules) {
  rule <- measured(replace(row, c("delta", "effect_size", "smd"), 0), rules)
  usual <- if (row$by_delta) c(delta = rules$delta_c) else c(effect_size = rules$effect_c)
  if (rule$measure == names(usual)) rule[["c"]] else unname(usual)
}

dif_class <- function(row, rules) {
  if (!has_class(row, rules)) {
    return("")
  }
  rule <- measured(row, rules)
  size <- abs(rule$effect)
  pvalue <- switch(rule$test, corrected = row$pvalue, uncorrected = row$p_uncorrected, none = 0)
  critical <- round(qnorm(1 - rules$alpha / (1 + (rule$c_test == "two_sided"))), 3)
  sure <- rule$c_test == "none" || is.infinite(size) || isTRUE((size - rule[["b"]]) / rule$error > critical)
  small <- pvalue >= rules$alpha || !rule$reaches(size, rule[["b"]])
  letter <- if (small) "A" else if (sure && rule$reaches(size, rule[["c"]])) "C" else "B"
  sign <- if (letter == "A") "" else if (rule$effect > 0) "+" else "-"
  paste0(strrep(letter, 2 - row$by_delta), sign)
}

is_inconclusive <- function(rows, rules) {
  z <- round(qnorm(1 - rules$alpha / 2), 3)
  rows$dif_class %in% c("A", "AA") & vapply(seq_len(nrow(rows)), function(i) {
    rule <- measured(rows[i, ], rules)
    !isFALSE(rule$reaches(abs(rule$effect) + z * rule$error, rule[["c"]]))
  }, NA)
}

# The further statistics ---------------------------------------------------------------------------

# Turns a function of one item's table, totals and row into one of all the items.
each_item <- function(twin) {
  function(tables, totals, rows, rules) {
    do.call(rbind, lapply(seq_along(tables), function(i) data.frame(twin(tables[[i]], totals[[i]], rows[i, ], rules))))
  }
}

association <- function(counts, totals, row, rules) {
  counts <- counts[, colSums(totals) > 0, , drop = FALSE]
  test <- function(scores) if (row$categories > 1 && sum(counts) > 0) generalized(counts, scores) else c(NA, 0, NA)
  setNames(as.list(c(test(every_level), test(logrank_scores)[-2])), c("q_general", "df_general", "p_general", "q_logrank", "p_logrank"))
}

crossing <- function(counts, totals, row, rules) {
  found <- list(q_crossing = NA, p_crossing = NA, delta_low = NA, delta_high = NA, effect_low = NA, effect_high = NA)
  if (row$df == 0) {
    return(found)
  }
  y <- seq_len(dim(counts)[2])
  terms <- apply(counts, 3, function(n) {
    N <- sum(n)
    spread <- N * sum(colSums(n) * y^2) - sum(colSums(n) * y)^2
    c(N = N, g = sum(n[2, ] * y) - sum(n[2, ]) * sum(colSums(n) * y) / N, v = prod(rowSums(n)) * spread / (N^2 * (N - 1)))
  })
  block <- if (is.null(attr(counts, "block"))) rep(1, ncol(terms)) else attr(counts, "block")
  u <- ave(terms["N", ], block, FUN = function(N) (cumsum(N) - N / 2) / sum(N))
  u <- u - weighted.mean(u, terms["v", ])
  u[abs(u) <= 1e-12] <- 0
  if (sum(u^2 * terms["v", ]) == 0) {
    return(found)
  }
  found$q_crossing <- sum(u * terms["g", ])^2 / sum(u^2 * terms["v", ])
  found$p_crossing <- pchisq(found$q_crossing, 1, lower.tail = FALSE)
  halves <- lapply(list(u < 0, u >= 0), function(strata) counts[, , strata, drop = FALSE])
  if (min(sapply(halves, rowSums)) >= rules$privacy_floor) {
    found[3:6] <- unlist(do.call(rbind, lapply(halves, item_results, totals))[c("delta", "effect_size")])
  }
  found
}

shape <- function(counts, totals, row, rules) {
  if (row$categories < 3 || sum(counts) == 0) {
    return(list(q_shape = NA, p_shape = NA, share_gap = NA))
  }
  differences <- apply(counts, 3, function(n) sum(n[2, ]) * (n[2, ] / sum(n[2, ]) - n[1, ] / sum(n[1, ])))
  q <- if (row$df_general > 1) max(row$q_general - row$statistic, 0) else NA
  p <- pchisq(q, max(row$df_general - 1, 1), lower.tail = FALSE)
  list(q_shape = q, p_shape = p, share_gap = max(abs(rowSums(differences))) / sum(counts[2, , ]))
}

pattern <- function(counts, totals, row, rules) {
  apart <- switch(row$dif_class,
    A = abs(row$delta_high - row$delta_low) >= size_of_class_c(row, rules),
    AA = abs(row$effect_high - row$effect_low) > size_of_class_c(row, rules),
    FALSE
  )
  has_shape <- row$dif_class == "AA" && row$p_shape < 0.01 && row$share_gap >= 0.1
  list(pattern = if (isTRUE(apart && row$p_crossing < 0.01)) "crossing" else if (isTRUE(has_shape)) "shape" else "")
}

small_samples <- function(tables, totals, rows, rules) {
  chance_flag <- vapply(seq_len(nrow(rows)), function(i) {
    rule <- measured(rows[i, ], rules)
    z <- if (rule$test == "none") 0 else round(qnorm(1 - rules$alpha / 2), 3)
    if (nzchar(rows$dif_class[i])) 2 * pnorm(-max(z, rule[["b"]] / rule$error, na.rm = TRUE)) else NA_real_
  }, 0)
  found <- data.frame(delta_bayes = NA, chance_large = NA, chance_flag)
  used <- which(rows$categories == 2 & nzchar(rows$dif_class) & rows$delta_se > 0)
  if (length(used) < 10) {
    return(found)
  }
  delta <- rows$delta[used]
  c_begins <- size_of_class_c(rows[used[1], ], rules)
  by_tau <- sapply(seq(0, 5, length.out = 201), function(tau) {
    w <- 1 / (tau^2 + rows$delta_se[used]^2)
    m <- weighted.mean(delta, w)
    mean <- m + tau^2 * w * (delta - m)
    sd <- sqrt(tau^2 * w * rows$delta_se[used]^2 + (1 - tau^2 * w)^2 / sum(w))
    large <- pnorm(-c_begins, mean, sd) + pnorm(-c_begins, -mean, sd)
    c(sum(dnorm(delta, m, sqrt(1 / w), log = TRUE)) - log(sum(w)) / 2, mean, large)
  })
  weight <- exp(by_tau[1, ] - max(by_tau[1, ]))
  found[used, 1:2] <- matrix(by_tau[-1, ] %*% weight / sum(weight), ncol = 2)
  found
}

# Under the names that pygmh gives them, in the order in which they are worked.
TWINS <- list(
  association = each_item(association),
  crossing = each_item(crossing),
  shape = each_item(shape),
  pattern = each_item(pattern),
  small_samples = small_samples
)

with_further <- function(rows, tables, totals, rules) {
  hidden <- pmin(rows$matched_reference, rows$matched_focal) < rules$privacy_floor
  for (name in intersect(names(TWINS), strsplit(rules$statistics, " ")[[1]])) {
    added <- TWINS[[name]](tables, totals, rows, rules)
    is_number <- !vapply(added, is.character, NA)
    added[is_number] <- without_statistics(added[is_number], hidden)
    rows <- cbind(rows, added)
  }
  rows
}

# Purification and whole runs ----------------------------------------------------------------------

# Which items are anchors under the median rule, from the rows of the first pass.
median_anchors <- function(rows, rules) {
  matching <- !seq_len(nrow(rows)) %in% item_numbers(rules$outside)
  classed <- matching & has_class(rows, rules)
  centre <- median(rows$delta[classed])
  if (!is.finite(centre)) {
    return(matching)
  }
  distance <- abs(rows$delta - centre)
  z <- round(qnorm(1 - rules$alpha / 2), 3)
  sure <- ifelse(is.infinite(distance), rows$pvalue < rules$alpha, distance > z * rows$delta_se)
  far <- distance >= 0.75 & distance > median(distance[classed]) * (1 + 1e-10)
  matching & !(classed & far & sure)
}

without_statistics <- function(rows, hidden) {
  figures <- grep("^(categories$|by_delta$|range$|n_|matched_)", names(rows), invert = TRUE, value = TRUE)
  for (column in figures) rows[hidden, column] <- if (startsWith(column, "df")) 0 else NA
  rows
}

# Delta gives the class of an item with two scores, or on which nearly everyone has one of two.
goes_by_delta <- function(totals, rules) {
  people <- lapply(totals, function(n) sort(colSums(n)[colSums(n) > 0], decreasing = TRUE))
  has_more <- lengths(people) > 2
  if (is.null(rules$declared) || sum(has_more) >= 0.75 * sum(lengths(people) > 1)) {
    return(!has_more)
  }
  are_few <- vapply(people, function(n) sum(n[-(1:2)]) <= max(5, sqrt(sum(n)) / 3), NA)
  !has_more | (are_few & !seq_along(people) %in% item_numbers(rules$declared))
}

pass_rows <- function(tables, totals, rules) {
  rows <- cbind(do.call(rbind, Map(item_results, tables, totals)), by_delta = goes_by_delta(totals, rules))
  # The tables count codes from 0 up, and a code stands for the score lowest + step * code.
  rows[c("smd", "smd_se", "range")] <- rules$step * rows[c("smd", "smd_se", "range")]
  rows
}

# The rows of a pass as they may be shown, with their classes.
classed_rows <- function(rows, rules) {
  rows <- without_statistics(rows, pmin(rows$matched_reference, rows$matched_focal) < rules$privacy_floor)
  rows$p_adjusted <- p.adjust(rows$pvalue, "BH", n = sum(!is.na(rows$pvalue)))
  rows$dif_class <- vapply(seq_len(nrow(rows)), function(i) dif_class(rows[i, ], rules), "")
  rows$dif_class[item_numbers(rules$withheld)] <- ""
  rows
}

# The results of one pass, from lists with each item's table and totals.
comparison_results <- function(tables, totals, rules) {
  rules <- with_defaults(rules)
  rows <- with_further(classed_rows(pass_rows(tables, totals, rules), rules), tables, totals, rules)
  rows[!names(rows) %in% working_columns]
}

# A comparison's rows of results.csv. `anchor` is NA where the median rule did not choose it.
purified_results <- function(of_pass, rules) {
  totals <- of_pass(0)
  first <- pass_rows(of_pass(1), totals, rules)
  rows <- classed_rows(if (rules$passes == 1) first else pass_rows(of_pass(rules$passes), totals, rules), rules)
  rows$anchor <- if (rules$median == 1) median_anchors(first, rules) else NA
  rows[c("delta_unpurified", "class_unpurified")] <- classed_rows(first, rules)[c("delta", "dif_class")]
  rows$inconclusive <- is_inconclusive(rows, rules)
  rows <- with_further(rows, of_pass(rules$passes), totals, rules)
  mean_score <- function(n) {
    if (sum(n) < rules$privacy_floor) NA_real_ else rules$lowest + rules$step * weighted.mean(seq_along(n) - 1, n)
  }
  rows[c("mean_reference", "mean_focal")] <- t(vapply(totals, function(n) apply(n, 1, mean_score), numeric(2)))
  rows$mean_reference[item_numbers(rules$no_mean_reference)] <- NA
  rows$mean_focal[item_numbers(rules$no_mean_focal)] <- NA
  lacks_a_mean <- seq_len(nrow(rows)) %in% c(item_numbers(rules$no_mean_reference), item_numbers(rules$no_mean_focal))
  gives_sd <- c("effect_size", "effect_low", "effect_high", if (grepl("measure=effect_size", rules[["class_rule"]])) "chance_flag")
  rows[lacks_a_mean & rows$categories == 2, intersect(gives_sd, names(rows))] <- NA
  rows[!names(rows) %in% working_columns]
}

omnibus_results <- function(counts, rules) {
  item_scores <- function(totals) t(seq_along(totals) - which.max(totals))
  tests <- c(generalized(counts, every_level), generalized(counts, item_scores))
  names(tests) <- outer(c("q_", "df_", "p_"), c("general", "row_means"), paste0)
  sizes <- rowSums(counts)
  without_statistics(data.frame(n_matched = sum(counts), t(tests)), any(sizes > 0 & sizes < rules$privacy_floor))
}

# A function that gives each item's array in one pass of one comparison.
read_tables <- function(folder) {
  file <- file.path(folder, c("tables.csv.gz", "tables.csv"))
  stored <- read.csv(file[file.exists(file)][1], colClasses = "integer")
  places <- split(seq_len(nrow(stored)), paste(stored$analysis, stored$comparison, stored$pass))
  function(analysis, comparison, pass) {
    rows <- stored[places[[paste(analysis, comparison, pass)]], ]
    groups <- max(rows$group, 0) + 1
    lapply(split(rows, rows$item), function(of_item) {
      cells <- of_item[grep("^n[0-9]+$", names(rows))]
      counts <- aperm(array(as.matrix(cells) + 0, c(groups, nrow(cells) / groups, ncol(cells))), c(1, 3, 2))
      filled <- colSums(counts, dims = 2) > 0
      strata <- of_item[of_item$group == 0, ][filled, ]
      if (pass == 0) matrix(counts, groups) else structure(counts[, , filled, drop = FALSE], block = strata$block, matching_score = strata$matching_score)
    })
  }
}

# Prints each difference from a reported file, and returns their number.
count_differences <- function(computed, file) {
  reported <- read.csv(file, colClasses = "character", na.strings = character(), encoding = "UTF-8", check.names = FALSE)
  # Outside a UTF-8 locale, R leaves a byte-order mark on the first heading.
  names(reported) <- sub("^\\xef\\xbb\\xbf", "", names(reported), perl = TRUE, useBytes = TRUE)
  if (nrow(reported) != nrow(computed)) stop(basename(file), " has the wrong number of rows")
  reported <- reported[!computed$weighted, ]
  computed <- computed[!computed$weighted, names(computed) != "weighted"]
  items <- encodeString(reported$item)
  shown <- intersect(c("statistic", "pvalue", "delta", "dif_class", "q_general"), names(computed))
  print(data.frame(item = items, computed[shown]), row.names = FALSE, max = 1e6)
  differences <- 0
  for (column in names(computed)) {
    if (!column %in% names(reported)) stop(basename(file), " lacks the column ", column)
    ours <- computed[[column]]
    if (is.character(ours)) {
      same <- ours == reported[[column]]
    } else if (column %in% c("anchor", "inconclusive")) {
      same <- is.na(ours) | ifelse(ours, "True", "False") == reported[[column]]
    } else {
      theirs <- suppressWarnings(as.numeric(reported[[column]]))
      close <- ours == theirs | abs(ours - theirs) <= pmin(1e-7 * abs(ours), 1e-5) + 1e-10
      same <- ifelse(is.na(ours) | is.na(theirs), is.na(ours) & is.na(theirs), close)
    }
    cat(sprintf("%s differs: item %s, column %s\n", basename(file), items[!same], column), sep = "")
    differences <- differences + sum(!same)
  }
  differences
}

reproduce <- function(folder, output = NA) {
  tables <- read_tables(folder)
  comparisons <- read.csv(file.path(folder, "comparisons.csv"), colClasses = "character")
  numeric <- !names(comparisons) %in% c(
    "outside", "withheld", "declared", "no_mean_reference", "no_mean_focal", "statistics", "class_rule", "polytomous_class_rule"
  )
  comparisons[numeric] <- lapply(comparisons[numeric], as.numeric)
  all_rules <- lapply(seq_len(nrow(comparisons)), function(k) with_defaults(comparisons[k, ]))
  results <- do.call(rbind, lapply(all_rules, function(rules) {
    of_pass <- function(pass) tables(rules$analysis, rules$comparison, pass)
    cbind(purified_results(of_pass, rules), weighted = rules$weighted == 1)
  }))
  if (is.null(comparisons$privacy_floor)) { # A run of format version 1 has fewer columns.
    results[c("delta_unpurified", "class_unpurified", "inconclusive", "mean_reference", "mean_focal")] <- NULL
  }
  if (!is.na(output)) write.csv(results, output, row.names = FALSE, na = "")
  differences <- count_differences(results, file.path(folder, "results.csv"))
  omnibus <- do.call(rbind, lapply(all_rules[comparisons$comparison == 2], function(rules) {
    rows <- lapply(tables(rules$analysis, 0, 1), omnibus_results, rules)
    cbind(do.call(rbind, rows), weighted = rules$weighted == 1)
  }))
  if (!is.null(omnibus)) {
    differences <- differences + count_differences(omnibus, file.path(folder, "omnibus.csv"))
  }
  if (any(results$weighted)) cat(sum(results$weighted), "rows rest on a sampling design, and were not recomputed.\n")
  cat(sprintf("%d rows recomputed in %s: %d differences.\n", sum(!results$weighted), R.version.string, differences))
  differences
}

if (sys.nframe() == 0L) {
  script <- sub("^--file=", "", grep("^--file=", commandArgs(), value = TRUE))
  arguments <- commandArgs(trailingOnly = TRUE)
  folder <- if (length(arguments)) arguments[1] else dirname(gsub("~+~", " ", script, fixed = TRUE))
  quit(status = as.integer(reproduce(folder, arguments[2]) > 0))
}
