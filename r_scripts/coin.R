# Values from coin's permutation tests, in their chi-square form. See common.R for how to run this
# alone. Scores that depend on the stratum come from coin's own transformations of the people.

missing_packages <- function() not_installed("coin")

peer_values <- function(counts) {
  cells <- as.data.frame(usable_strata(counts))
  people <- cells[rep(seq_len(nrow(cells)), cells$Freq), ]
  people$row_score <- level_scores(counts, 1)[people$x]
  people$column_score <- level_scores(counts, 2)[people$y]
  within_strata <- function(transformation) ave(as.double(people$y), people$z, FUN = transformation)
  people$rank <- within_strata(coin::rank_trafo)
  people$ridit <- within_strata(function(y) coin::rank_trafo(y) / length(y))
  formulas <- list(
    "general" = y ~ x | z,
    "row_means" = column_score ~ x | z,
    "column_means" = y ~ row_score | z,
    "correlation" = column_score ~ row_score | z,
    "row_means column_scores=rank" = rank ~ x | z,
    "row_means column_scores=ridit" = ridit ~ x | z
  )
  unlist(lapply(names(formulas), function(name) {
    test <- or_null(coin::independence_test(formulas[[name]], people, teststat = "quadratic"))
    statistic <- or_null(coin::statistic(test))
    df <- or_null(test@statistic@df)
    # coin's own p-value is 1 - cdf, which loses small ones; the register has that difference.
    pvalue <- or_null(pchisq(statistic, df, lower.tail = FALSE))
    named(paste0("gmh hypothesis=", name), statistic = statistic, df = df, pvalue = pvalue)
  }))
}

if (sys.nframe() == 0L) {
  script <- sub("^--file=", "", grep("^--file=", commandArgs(), value = TRUE))
  source(file.path(dirname(gsub("~+~", " ", script, fixed = TRUE)), "common.R"))
  print_peer_values()
}
