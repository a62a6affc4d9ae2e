# The installed R package pygmh, for `pygmh validate`.
#
#   Rscript qualify_package.R numbers OUT.csv     its results beside those of base R
#   Rscript qualify_package.R examples OUT.csv    whether each function's example runs
#
# Exit status 3 means that the package is not installed.

if (!nzchar(system.file(package = "pygmh"))) quit(status = 3)
library(pygmh)

beside <- function(case, theirs, ours) {
  theirs <- unlist(theirs)
  data.frame(case, name = names(theirs), expected = sprintf("%.17g", theirs), obtained = sprintf("%.17g", unlist(ours)))
}

numbers <- function() {
  tests <- c("statistic", "parameter", "p.value")
  same <- function(case, theirs, ours, fields = c(tests, "estimate", "conf.int")) beside(case, theirs[fields], ours[fields])
  counted <- as.data.frame(UCBAdmissions)
  people <- counted[rep(seq_len(nrow(counted)), counted$Freq), ]
  people$Dept[1:7] <- NA
  hair <- c(1, 2, 4, 8)
  eye <- c(0, 5, 1, 2)
  cells <- as.data.frame(margin.table(HairEyeColor, 1:2))
  correlation <- cov.wt(cbind(hair[cells$Hair], eye[cells$Eye]), cells$Freq, cor = TRUE)$cor[1, 2]
  one <- UCBAdmissions[, , "A"]

  saved <- tempfile()
  saveRDS(pygmh_mh_test(UCBAdmissions), saved)
  demo <- na.omit(read.csv(pygmh_demo_file(), na.strings = "")[2:10])
  results <- suppressMessages(pygmh_detect_dif(demo[-1], demo$group, "North", purification = "none"))
  item <- mantelhaen.test(demo$group, -demo$Q4, rowSums(demo[-1]))

  rbind(
    same("an R table", mantelhaen.test(UCBAdmissions), pygmh_mh_test(UCBAdmissions)),
    same(
      "R's arguments", mantelhaen.test(UCBAdmissions, NULL, NULL, "less", FALSE, conf.level = 0.9),
      pygmh_mh_test(UCBAdmissions, NULL, NULL, "less", FALSE, conf.level = 0.9)
    ),
    same("a formula", mantelhaen.test(UCBAdmissions), pygmh_mh_test(Freq ~ Admit + Gender | Dept, counted)),
    with(people, same("vectors with NA", mantelhaen.test(Gender, Admit, Dept), pygmh_mh_test(Gender, Admit, Dept))),
    same(
      "a named direction", mantelhaen.test(UCBAdmissions[, 2:1, ]), pygmh_mh_test(UCBAdmissions, event = "Female")
    ),
    same("a larger R table", mantelhaen.test(HairEyeColor), pygmh_gmh_test(HairEyeColor), tests),
    beside(
      "scores in R's order", c(statistic = 591 * correlation^2),
      pygmh_gmh_test(Freq ~ Hair + Eye, cells, "correlation", row_scores = hair, column_scores = eye)$statistic
    ),
    same(
      "a risk difference in R", prop.test(one, correct = FALSE),
      pygmh_common_risk_difference(one, interval = "binomial"), "conf.int"
    ),
    beside(
      "a result after saveRDS", mantelhaen.test(UCBAdmissions, conf.level = 0.8)["conf.int"],
      confint(readRDS(saved), level = 0.8)
    ),
    beside("DIF in R", item[c("statistic", "p.value", "estimate")], results[4, c("statistic", "pvalue", "odds_ratio")]),
    beside("DIF in R", list(delta = rev(-2.35 * log(item$conf.int))), confint(results, "Q4"))
  )
}

examples <- function() {
  grDevices::pdf(NULL)
  outcome <- function(name) {
    tryCatch({
      shown <- capture.output(suppressMessages(example(name, "pygmh", character.only = TRUE, local = TRUE)))
      if (length(shown)) "runs" else "no example"
    }, error = conditionMessage)
  }
  names <- sort(getNamespaceExports("pygmh"))
  data.frame(case = names, name = "the example", expected = "runs", obtained = vapply(names, outcome, ""))
}

arguments <- commandArgs(trailingOnly = TRUE)
invisible(pygmh_module())
checks <- if (identical(arguments[1], "examples")) examples() else numbers()
write.csv(checks, if (length(arguments) > 1) arguments[2] else "", row.names = FALSE, fileEncoding = "UTF-8")
