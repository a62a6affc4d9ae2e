test_that("mh_test equals mantelhaen.test", {
  for (side in c("two.sided", "less", "g")) {
    for (correct in c(TRUE, FALSE)) {
      ours <- pygmh_mh_test(UCBAdmissions, alternative = side, correct = correct, conf.level = 0.9)
      theirs <- mantelhaen.test(UCBAdmissions, alternative = side, correct = correct, conf.level = 0.9)
      expect_same(ours, theirs)
      expect_identical(ours[c("alternative", "null.value")], theirs[c("alternative", "null.value")])
    }
    ours <- pygmh_mh_test(UCBAdmissions, alternative = side, exact = TRUE)
    theirs <- mantelhaen.test(UCBAdmissions, alternative = side, exact = TRUE)
    expect_same(ours, theirs, tests)
    expect_near(ours$conf.int, theirs$conf.int, 1e-4)
  }
  expect_s3_class(ours, "htest")
  expect_true(ours$data.name == "UCBAdmissions")
  expect_same(pygmh_mh_test(UCBAdmissions, correction = FALSE, alternative = "two-sided"), mantelhaen.test(UCBAdmissions, correct = FALSE))
  expect_refusal(pygmh_mh_test(UCBAdmissions, correct = TRUE, correction = FALSE), "not both")
  expect_refusal(pygmh_mh_test(UCBAdmissions, correct = NA), "is NA")
  expect_refusal(pygmh_mh_test(UCBAdmissions, alternative = "lower"), "two.sided")
})

test_that("an ftable is stratified", {
  expect_same(pygmh_mh_test(ftable(UCBAdmissions)), mantelhaen.test(UCBAdmissions))
  expect_same(pygmh_gmh_test(ftable(HairEyeColor, row.vars = 1)), mantelhaen.test(HairEyeColor), tests)
})

test_that("vectors keep their levels' order", {
  people <- people_of(UCBAdmissions)
  people$Dept[1:7] <- NA
  ours <- pygmh_mh_test(people$Gender, people$Admit, people$Dept)
  theirs <- mantelhaen.test(people$Gender, people$Admit, people$Dept)
  expect_same(ours, theirs)
  expect_true(ours$data.name == theirs$data.name)
  expect_shown(ours, "7 people with no Dept")
  expect_same(pygmh_mh_test(pygmh_stratified_table(people, "Gender", "Admit", "Dept")), theirs)
  expect_refusal(pygmh_mh_test(1:3, 1:4), "one length")
  expect_refusal(pygmh_mh_test(UCBAdmissions, 1:24), "table alone")
  expect_refusal(pygmh_mh_test(people), "pygmh_stratified_table")
})

test_that("estimates wait for the event", {
  theirs <- mantelhaen.test(cures[, 2:1, ])
  is_cured <- trial$cured == "yes"
  for (case in list(list(trial$cured, "yes"), list(is_cured, TRUE), list(is_cured, "TRUE"), list(is_cured + 0, 1))) {
    data <- transform(trial, cured = case[[1]])
    for (x in list(xtabs(~ arm + cured + site, data), pygmh_stratified_table(data, "arm", "cured", "site"))) {
      withheld <- pygmh_mh_test(x)
      expect_same(withheld, theirs, tests)
      expect_true(all(is.na(c(withheld$estimate, withheld$conf.int))))
      expect_shown(withheld, "until the event is named")
      expect_same(pygmh_mh_test(x, event = case[[2]]), theirs)
    }
  }
  turned <- pygmh_common_odds_ratio(cures, event = "yes", treatment = "placebo", control = "test")
  expect_near(turned$estimate, 1 / theirs$estimate)
  expect_shown(turned, "cured = yes for arm = placebo")
  expect_refusal(pygmh_mh_test(cures, alternative = "less"), "event")
})

test_that("estimates wait for the treatment", {
  theirs <- mantelhaen.test(cures[, 2:1, ], alternative = "greater")
  is_tested <- trial$arm == "test"
  for (case in list(list(is_tested, TRUE), list(is_tested + 0, 1), list(ifelse(is_tested, "yes", "no"), "yes"))) {
    data <- transform(trial, arm = case[[1]])
    for (x in list(xtabs(~ arm + cured + site, data), pygmh_stratified_table(data, "arm", "cured", "site"))) {
      ours <- pygmh_mh_test(x, alternative = "greater", event = "yes", treatment = case[[2]])
      expect_shown(pygmh_mh_test(x), "until the event and the treatment are named")
      expect_true(is.na(pygmh_common_odds_ratio(x, event = "yes")$estimate))
      expect_refusal(pygmh_mh_test(x, alternative = "greater", event = "yes"), "treatment")
      expect_same(ours, theirs)
      expect_shown(ours, paste("cured = yes for arm =", case[[2]]))
    }
  }
})

test_that("the nominal p-value of Breslow and Day", {
  thin <- pygmh_breslow_day_test(array(c(2, 1, 1, 2, 1, 2, 2, 1, 3, 1, 1, 1), c(2, 2, 3)))
  expect_true(is.na(thin$p.value))
  expect_shown(thin, "nominal p-value")
  expect_not_shown(pygmh_mh_test(cures), "nominal")
  expect_near(thin$nominal_pvalue, pchisq(thin$statistic, 2, lower.tail = FALSE))
})

test_that("scores order text levels", {
  people <- people_of(margin.table(HairEyeColor, 1:2))
  hair <- c(1, 2, 4, 8)
  eye <- c(Brown = 0, Blue = 5, Hazel = 1, Green = 2)
  expected <- (nrow(people) - 1) * cor(hair[people$Hair], eye[people$Eye])^2
  correlation <- function(...) pygmh_gmh_test(..., hypothesis = "correlation", row_scores = hair, column_scores = rev(eye))$statistic
  doses <- table(dose = factor(people$Hair, labels = c(10, 0, 5, 1)), people$Eye)
  expect_near(correlation(people$Hair, people$Eye), expected)
  expect_near(correlation(doses), expected)
  expect_near(correlation(pygmh_stratified_table(people, "Hair", "Eye")), expected)
  expect_near(pygmh_gmh_test(doses, row_contrasts = hair, column_contrasts = eye)$statistic, expected)
  expect_refusal(pygmh_gmh_test(HairEyeColor, "correlation"), "no order")
  expect_true(pygmh_gmh_test(HairEyeColor, "row_means", ordered = TRUE)$parameter == 3)
  expect_true(pygmh_gmh_test(people$Hair, as.ordered(people$Eye), hypothesis = "row_means")$parameter == 3)
})

test_that("a continuous endpoint", {
  ranked <- pygmh_gmh_test(quakes$mag > 5, quakes$long, hypothesis = "row_means", column_scores = "rank")
  wins <- wilcox.test(long ~ mag > 5, quakes)$statistic
  expect_same(ranked, kruskal.test(long ~ mag > 5, quakes), tests)
  expect_near(pygmh_mann_whitney_probability(quakes$mag > 5, quakes$long, treatment = FALSE)$estimate, wins / prod(table(quakes$mag > 5)))
})

test_that("a trend has a sign, and strata have scores in R's order", {
  trend <- pygmh_gmh_test(mtcars$cyl, mtcars$gear, hypothesis = "correlation", alternative = "l")
  z <- sqrt(31) * cor(mtcars$cyl, mtcars$gear)
  expect_near(trend[c("z", "p.value")], c(z, pnorm(z)))
  expect_identical(trend$alternative, "less")
  people <- transform(people_of(UCBAdmissions), Dept = factor(Dept, rev(LETTERS[1:6])))
  along <- function(scores) pygmh_gmh_test(~ Admit + Gender | Dept, people, stratum_scores = scores)
  expect_same(along(c(9, 5, 4, 3, 2, 1)), along(c(A = 1, B = 2, C = 3, D = 4, E = 5, F = 9)), tests)
  expect_length(pygmh_monte_carlo_test(cures, resamples = 99, keep_draws = TRUE)$draws, 99)
})

test_that("the estimators", {
  one <- cures[, 2:1, 1]
  risks <- one[, 1] / rowSums(one)
  for (side in c("two.sided", "less", "greater")) {
    ours <- pygmh_common_risk_difference(one, interval = "binomial", alternative = side)
    expect_near(ours$conf.int, prop.test(one, correct = FALSE, alternative = side)$conf.int)
  }
  # The score interval ends at 1 where the level is that of the test.
  pvalue <- pchisq(chisq.test(one, correct = FALSE)$statistic * 59 / 60, 1, lower.tail = FALSE)
  expect_near(pygmh_common_risk_ratio(one, interval = "mn", conf.level = 1 - pvalue)$conf.int[1], 1, 1e-6)
  margin <- pygmh_common_risk_difference(one, margin = 0.1, alternative = "greater")
  at_limit <- pygmh_common_risk_difference(one, margin = margin$conf.int[1], alternative = "greater")
  expect_near(pygmh_common_risk_ratio(one)$estimate, risks[1] / risks[2])
  expect_near(pygmh_common_risk_ratio(cures, event = "yes")$by_stratum$estimate[1], risks[1] / risks[2])
  expect_near(pygmh_common_risk_difference(one, margin = 0)$statistic^2, chisq.test(one, correct = FALSE)$statistic * 59 / 60)
  expect_near(at_limit$p.value, 0.05, 1e-6)
  expect_true(margin$null.value == 0.1)
  expect_near(pygmh_cumulative_odds_ratio(cures, column_scores = c(no = 0, yes = 1))$estimate, mantelhaen.test(cures[, 2:1, ])$estimate)
  expect_refusal(pygmh_common_risk_difference(one, interval = "newcomb"), "newcombe")
})

test_that("further tests and the summary", {
  one <- cures[, , 1]
  sampled <- pygmh_monte_carlo_test(one, resamples = 1999, seed = 3e9)
  summary <- pygmh_summarize_table(cures, event = "yes", conf.level = 0.9, zelen = TRUE, intervals = "newcombe", margin = 0, alternative = "two.sided")
  odds <- summary[summary$measure == "odds_ratio", ]
  by_site <- pygmh_stratified_tables(trial, "arm", "cured", by = "site", event = "yes")
  expect_true(abs(sampled$p.value - fisher.test(one)$p.value) < 4 * sampled$p.value.se)
  expect_true(pygmh_breslow_day_test(UCBAdmissions, tarone = TRUE)$parameter == 5)
  expect_near(pygmh_zelen_test(cures)$p.value, summary$pvalue[summary$measure == "zelen"])
  expect_near(pygmh_mantel_fleiss(one), 14)
  expect_near(odds[c("low", "high")], mantelhaen.test(cures[, 2:1, ], conf.level = 0.9)$conf.int)
  expect_shown(summary, "110 people in 2 strata")
  expect_not_shown(odds, "110 people")
  expect_identical(unique(pygmh_summarize_table(by_site)$by), c("site = a", "site = b"))
  expect_near(as.table(by_site[["site = a"]]), one[, 2:1])
  expect_refusal(pygmh_gmh_test(by_site), "several")
  expect_near(as.table(pygmh_LabelledTable(cures, control = "test")), cures[2:1, , ])
  expect_shown(pygmh_explain(cures, "general", max_strata = 1), "placebo 18 12")
})

test_that("a sampling design", {
  data <- transform(trial, weight = 1 + seq_along(arm) %% 3, school = seq_along(arm) %% 20)
  weighted <- mantelhaen.test(xtabs(weight ~ arm + cured + site, data)[, 2:1, ])
  for (design in list(
    pygmh_SamplingDesign(data, weight = "weight", psu = "school"),
    pygmh_SamplingDesign(weight = data$weight, psu = data$school)
  )) {
    table <- pygmh_stratified_table(data, "arm", "cured", "site", design = design, event = "yes")
    test <- pygmh_gmh_test(table)
    expect_near(pygmh_common_odds_ratio(table)$estimate, weighted$estimate)
    expect_near(test$parameter, c(1, 19))
    expect_near(test$p.value, pf(test$statistic, 1, 19, lower.tail = FALSE))
    expect_refusal(as.table(table), "sampling design")
  }
})

test_that("a forest is drawn from an estimate or from a table", {
  file <- tempfile(fileext = ".svg")
  ratio <- pygmh_common_risk_ratio(UCBAdmissions, interval = "mn")
  expect_match(ratio$method, "Miettinen-Nurminen")
  for (x in list(ratio, UCBAdmissions)) {
    figure <- pygmh_plot_forest(x, file = file)
    expect_gt(file.size(file), 1000)
    unlink(file)
  }
})
