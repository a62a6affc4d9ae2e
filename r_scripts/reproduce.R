# Reproduces the results of a pygmh run from its stored tables, in base R alone.
#
#   Rscript reproduce.R [RUN_FOLDER [OUTPUT.csv]]
#
# The default folder is the one that holds this script. It prints the results, compares them with
# results.csv and omnibus.csv, and exits with 1 if they differ. This file is the same for every
# run: names and labels are only ever read as data. Of the purification rules it replays the median.
#
# A table is an array [group, score, stratum]. Group 1 is the reference group.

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
    n_matched = sum(counts), statistic = NA, df = 0, pvalue = NA, q_general = NA, df_general = 0,
    p_general = NA, q_logrank = NA, p_logrank = NA, odds_ratio = NA, delta = NA, delta_se = NA,
    smd = NA, smd_se = NA, effect_size = NA,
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
    deviation <- max(abs(sum(harmonic * (means[2, ] - means[1, ]))) - correction, 0)
    Q <- deviation^2 / sum(harmonic * variances)
    row[c("statistic", "df", "pvalue")] <- c(Q, 1, pchisq(Q, 1, lower.tail = FALSE))
  }
  row[c("q_general", "df_general", "p_general")] <- generalized(counts, every_level)
  row[c("q_logrank", "p_logrank")] <- generalized(counts, logrank_scores)[c(1, 3)]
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

working_columns <- c("effect_size_se", "matched_reference", "matched_focal", "by_delta")

# A rule that a run does not state is the one from before it could be stated.
with_defaults <- function(rules) {
  unstated <- list(
    min_focal_size = rules$min_group_size, min_total_size = 0, privacy_floor = 0, lowest = 0, step = 1,
    median = 0, outside = "", withheld = "", weighted = 0, no_mean_reference = "", no_mean_focal = ""
  )
  modifyList(unstated, as.list(rules))
}

item_numbers <- function(text) as.integer(strsplit(as.character(text), " ")[[1]])

has_class <- function(rows, rules) {
  !is.na(rows$pvalue) & rows$matched_reference >= rules$min_group_size &
    rows$matched_focal >= rules$min_focal_size & rows$n_matched >= rules$min_total_size
}

dif_class <- function(row, rules) {
  if (!has_class(row, rules)) {
    return("")
  }
  if (row$by_delta) {
    effect <- row$delta
    z <- if (is.finite(effect)) (abs(effect) - rules$delta_b) / row$delta_se else Inf
    small <- abs(effect) < rules$delta_b
    large <- abs(effect) >= rules$delta_c && z > round(qnorm(1 - rules$alpha), 3)
  } else {
    effect <- row$effect_size
    small <- abs(effect) <= rules$effect_b
    large <- abs(effect) > rules$effect_c
  }
  letter <- if (row$pvalue >= rules$alpha || small) "A" else if (large) "C" else "B"
  sign <- if (letter == "A") "" else if (effect > 0) "+" else "-"
  paste0(strrep(letter, 2 - row$by_delta), sign)
}

is_inconclusive <- function(rows, rules) {
  z <- round(qnorm(1 - rules$alpha / 2), 3)
  falls_short <- abs(rows$delta) + z * rows$delta_se < rules$delta_c
  reaches <- abs(rows$effect_size) + z * rows$effect_size_se > rules$effect_c
  rows$dif_class == "A" & !(falls_short %in% TRUE) | rows$dif_class == "AA" & reaches %in% TRUE
}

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
  figures <- grep("^(categories$|by_delta$|n_|matched_)", names(rows), invert = TRUE, value = TRUE)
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
  cbind(do.call(rbind, Map(item_results, tables, totals)), by_delta = goes_by_delta(totals, rules))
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
  rows <- classed_rows(pass_rows(tables, totals, rules), with_defaults(rules))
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
  # The tables count codes from 0 up, and a code stands for the score lowest + step * code.
  rows[c("smd", "smd_se")] <- rules$step * rows[c("smd", "smd_se")]
  mean_score <- function(n) {
    if (sum(n) < rules$privacy_floor) NA_real_ else rules$lowest + rules$step * weighted.mean(seq_along(n) - 1, n)
  }
  rows[c("mean_reference", "mean_focal")] <- t(vapply(totals, function(n) apply(n, 1, mean_score), numeric(2)))
  rows$mean_reference[item_numbers(rules$no_mean_reference)] <- NA
  rows$mean_focal[item_numbers(rules$no_mean_focal)] <- NA
  lacks_a_mean <- seq_len(nrow(rows)) %in% c(item_numbers(rules$no_mean_reference), item_numbers(rules$no_mean_focal))
  rows$effect_size[lacks_a_mean & rows$categories == 2] <- NA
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
    lapply(split(rows[grep("^n[0-9]+$", names(rows))], rows$item), function(cells) {
      counts <- aperm(array(as.matrix(cells) + 0, c(groups, nrow(cells) / groups, ncol(cells))), c(1, 3, 2))
      if (pass == 0) matrix(counts, groups) else counts[, , colSums(counts, dims = 2) > 0, drop = FALSE]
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
  numeric <- !names(comparisons) %in% c("outside", "withheld", "declared", "no_mean_reference", "no_mean_focal")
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
