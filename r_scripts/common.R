# What the peer scripts share. Each of them defines peer_values(counts), which returns a named
# vector such as c("gmh hypothesis=general: statistic" = 4.4), and prints it when run alone:
#
#   Rscript mantelhaen.R [TABLE.csv]
#
# TABLE.csv has the columns row, column, stratum and count. The default is UCBAdmissions.

named <- function(call, ...) {
  values <- vapply(list(...), function(value) if (length(value)) as.double(value) else NA, 0)
  setNames(values, paste0(call, ": ", names(values)))
}

or_null <- function(expression) tryCatch(suppressWarnings(expression), error = function(e) NULL)

not_installed <- function(packages) {
  packages[!vapply(packages, function(p) suppressMessages(requireNamespace(p, quietly = TRUE)), NA)]
}

# Every peer here stops or errs on a stratum of fewer than two people, so those are dropped first.
usable_strata <- function(counts) {
  kept <- unclass(counts)[, , apply(counts, 3, sum) >= 2, drop = FALSE]
  as.table(array(as.double(kept), dim(kept), lapply(setNames(dim(kept), c("x", "y", "z")), seq_len)))
}

# The scores that pygmh attached to the rows (1) or columns (2), or else 1, 2, 3, ...
level_scores <- function(counts, side) {
  scores <- attr(counts, "level_scores")[[side]]
  if (length(scores)) scores else seq_len(dim(counts)[side])
}

print_peer_values <- function() {
  file <- commandArgs(trailingOnly = TRUE)
  counts <- if (length(file)) xtabs(count ~ row + column + stratum, read.csv(file)) else UCBAdmissions
  print(data.frame(value = peer_values(counts)), digits = 15)
}
