# Values from difR::difMH, for items scored 0 and 1.
#
#   Rscript difr.R [FILE.csv GROUP_COLUMN FOCAL_VALUE [purify]]
#
# Every other column of 0s and 1s is an item. The default is random data. If difR is not
# installed, PYGMH_DIFR may name the folder of its source package.

difr_folder <- function() Sys.getenv("PYGMH_DIFR")

missing_packages <- function() {
  has_difr <- nzchar(difr_folder()) || requireNamespace("difR", quietly = TRUE)
  if (has_difr) character() else "difR"
}

difr_version <- function() {
  if (nzchar(difr_folder())) {
    return(read.dcf(file.path(difr_folder(), "DESCRIPTION"), "Version")[[1]])
  }
  format(packageVersion("difR"))
}

find_difMH <- function() {
  if (!nzchar(difr_folder())) {
    return(difR::difMH)
  }
  difr <- new.env()
  files <- list.files(file.path(difr_folder(), "R"), "^(difMH|mantelHaenszel)[.]", full.names = TRUE)
  for (file in files) sys.source(file, difr)
  difr$difMH
}

difr_values <- function(responses, is_focal, purify) {
  result <- find_difMH()(responses, is_focal, focal.name = 1, purify = purify)
  data.frame(
    statistic = result$MH,
    # difR's own p-value is 1 - cdf, which loses small ones.
    pvalue = pchisq(result$MH, 1, lower.tail = FALSE),
    odds_ratio = result$alphaMH,
    log_variance = result$varLambda
  )
}

if (sys.nframe() == 0L) {
  arguments <- commandArgs(trailingOnly = TRUE)
  if (length(missing_packages())) stop("difR is not installed: run install.packages('difR')")
  if (length(arguments) == 0) {
    set.seed(1)
    data <- data.frame(group = rep(0:1, 100), matrix(rbinom(2000, 1, 0.6), 200))
    arguments <- c(NA, "group", "1")
  } else {
    data <- read.csv(arguments[1], check.names = FALSE)
  }
  items <- Filter(function(column) all(column %in% 0:1), data[names(data) != arguments[2]])
  is_focal <- as.integer(data[[arguments[2]]] == arguments[3])
  print(cbind(item = names(items), difr_values(items, is_focal, length(arguments) > 3)), digits = 15)
}
