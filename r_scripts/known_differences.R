# The peers' own calls, with none of the care that the other scripts take, for the entries of
# validation/known_differences.toml. Each takes an array [row, column, stratum].
# Run alone with Rscript, this file prints what each gives for UCBAdmissions.

difr_on_table <- function(counts) {
  cells <- as.data.frame(as.table(counts))
  people <- cells[rep(seq_len(nrow(cells)), cells$Freq), ]
  right <- as.integer(as.integer(people[[2]]) == 1)
  is_focal <- as.integer(people[[1]]) - 1
  find_difMH()(cbind(right, right), is_focal, focal.name = 1, match = as.integer(people[[3]]))
}

vcdextra_overall <- function(counts, ...) {
  vcdExtra::CMHtest(usable_strata(counts), overall = TRUE, ...)$ALL$table
}

peer_calls <- list(
  "mantelhaen.test statistic" = function(x) mantelhaen.test(x)$statistic,
  "mantelhaen.test on integers" = function(x) mantelhaen.test(array(as.integer(x), dim(x)))$conf.int[1],
  "mantelhaen.test exact limit" = function(x) mantelhaen.test(x, exact = TRUE)$conf.int[2],
  "vcdExtra df" = function(x) vcdextra_overall(x)["general", "Df"],
  "vcdExtra statistic" = function(x) vcdextra_overall(x)["general", "Chisq"],
  "vcdExtra midrank" = function(x) vcdextra_overall(x, cscores = "midrank")["rmeans", "Chisq"],
  "coin pvalue" = function(x) coin::pvalue(coin::cmh_test(usable_strata(x))),
  "coin statistic" = function(x) coin::statistic(coin::cmh_test(usable_strata(x))),
  "difR statistic" = function(x) difr_on_table(x)$MH[1],
  "difR pvalue" = function(x) difr_on_table(x)$p.value[1]
)

if (sys.nframe() == 0L) {
  script <- sub("^--file=", "", grep("^--file=", commandArgs(), value = TRUE))
  for (name in c("common.R", "difr.R")) source(file.path(dirname(gsub("~+~", " ", script, fixed = TRUE)), name))
  print(unlist(lapply(peer_calls, function(call) unname(or_null(call(UCBAdmissions + 0))))))
}
