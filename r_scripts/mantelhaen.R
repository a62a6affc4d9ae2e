# Values from stats::mantelhaen.test. See common.R for how to run this alone.

missing_packages <- function() character()

# mantelhaen.test finds its exact estimate and limits to about four digits. This is the same
# function with a root finder that is asked for all of them.
precise_mantelhaen <- function(...) {
  test <- stats::mantelhaen.test
  precise <- list(uniroot = function(...) stats::uniroot(..., tol = 1e-300, maxiter = 5000))
  environment(test) <- list2env(precise, parent = asNamespace("stats"))
  test(...)
}

peer_values <- function(counts) {
  counts <- usable_strata(counts)
  if (any(dim(counts)[1:2] != 2)) {
    test <- or_null(mantelhaen.test(with_two_strata(counts)))
    return(named(
      "gmh hypothesis=general",
      statistic = test$statistic, df = test$parameter, pvalue = test$p.value
    ))
  }
  counts <- with_two_strata(counts)
  test <- or_null(mantelhaen.test(counts))
  values <- named(
    "odds_ratio",
    estimate = test$estimate, low = test$conf.int[1], high = test$conf.int[2]
  )
  for (alternative in c("two-sided", "less", "greater")) {
    side <- sub("-", ".", alternative)
    for (correct in c(TRUE, FALSE)) {
      test <- or_null(mantelhaen.test(counts, correct = correct, alternative = side))
      call <- paste0("mh correction=", tolower(correct), " alternative=", alternative)
      values <- c(values, named(call, statistic = test$statistic, pvalue = test$p.value))
    }
    # R's exact test takes time in the square of the counts, and is left out for large tables.
    if (sum(counts) > 20000 || any(counts %% 1 != 0)) next
    test <- or_null(precise_mantelhaen(counts, exact = TRUE, alternative = side))
    values <- c(values, named(
      paste0("mh_exact alternative=", alternative),
      pvalue = test$p.value, estimate = test$estimate,
      low = test$conf.int[1], high = test$conf.int[2]
    ))
  }
  values
}

# mantelhaen.test refuses a single stratum, so one that carries no information is added.
with_two_strata <- function(counts) {
  if (dim(counts)[3] > 1) {
    return(counts)
  }
  cells <- prod(dim(counts)[1:2])
  array(c(counts, 2, rep(0, cells - 1)), c(dim(counts)[1:2], dim(counts)[3] + 1))
}

if (sys.nframe() == 0L) {
  script <- sub("^--file=", "", grep("^--file=", commandArgs(), value = TRUE))
  source(file.path(dirname(gsub("~+~", " ", script, fixed = TRUE)), "common.R"))
  print_peer_values()
}
