test_that("an htest is compared in full", {
  for (options in list(list(), list(alternative = "less", conf.level = 0.9), list(correct = FALSE))) {
    both <- lapply(c(pygmh_mh_test, mantelhaen.test), do.call, c(list(UCBAdmissions), options))
    found <- pygmh_compare_results(both[[1]], both[[2]])
    expect_true(found$ok)
    expect_identical(sum(found$table$status == "agrees"), 7L)
  }
  expect_true(pygmh_compare_results(pygmh_gmh_test(HairEyeColor), mantelhaen.test(HairEyeColor))$ok)
})

test_that("a difference gets a remedy that works in R", {
  theirs <- mantelhaen.test(UCBAdmissions[, 2:1, ])
  found <- pygmh_compare_results(UCBAdmissions, list(theirs))
  expect_false(found$ok)
  expect_match(found$table$setting, '`event = "Female"`', all = FALSE)
  expect_true(pygmh_compare_results(pygmh_summarize_table(UCBAdmissions, event = "Female"), theirs)$ok)
})

test_that("vcdExtra's overall table is the one that is compared", {
  test_of <- function(x) {
    test <- mantelhaen.test(x)
    numbers <- list(test$statistic, test$parameter, test$p.value)
    structure(list(table = matrix(numbers, 1, dimnames = list("general", c("Chisq", "Df", "Prob")))), class = "CMHtest")
  }
  theirs <- list("Sex:Male" = test_of(HairEyeColor[, , c(1, 1)]), ALL = test_of(HairEyeColor))
  expect_true(pygmh_compare_results(HairEyeColor, theirs)$ok)
  expect_false(pygmh_compare_results(HairEyeColor, theirs[[1]])$ok)
  expect_refusal(pygmh_compare_results(HairEyeColor, theirs[1]), "overall = TRUE")
})
