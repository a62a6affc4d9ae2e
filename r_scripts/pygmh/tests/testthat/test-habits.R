admissions <- as.data.frame(UCBAdmissions)

test_that("a formula means what xtabs makes of it", {
  theirs <- mantelhaen.test(UCBAdmissions)
  people <- people_of(UCBAdmissions)
  expect_same(pygmh_mh_test(Freq ~ Admit + Gender | Dept, data = admissions), theirs)
  expect_same(pygmh_mh_test(Freq ~ Admit + Gender + Dept, admissions), theirs)
  expect_same(pygmh_mh_test(~ Admit + Gender | Dept, UCBAdmissions), theirs)
  expect_same(with(people, pygmh_mh_test(~ Admit + Gender | Dept)), theirs)
  expect_same(
    pygmh_gmh_test(~ Class + Survived | Sex + Age, Titanic, "general"),
    mantelhaen.test(xtabs(Freq ~ Class + Survived + interaction(Sex, Age), Titanic)), tests
  )
  expect_same(
    pygmh_gmh_test(~ I(mag > 5) + long, quakes, "row_means", column_scores = "rank"),
    kruskal.test(long ~ mag > 5, quakes), tests
  )
  people$Dept[1:7] <- NA
  expect_shown(pygmh_mh_test(~ Admit + Gender | Dept, people), "7 people with no Dept")
})

test_that("a formula's scores and order follow R's levels", {
  people <- people_of(margin.table(HairEyeColor, 1:2))
  squared <- function(x, y) (nrow(people) - 1) * cor(x[people$Hair], y[people$Eye])^2
  trend <- function(...) pygmh_gmh_test(~ Hair + Eye, HairEyeColor, "correlation", ...)$statistic
  expect_near(trend(ordered = TRUE), squared(1:4, 1:4))
  expect_near(trend(row_scores = c(1, 2, 4, 8), column_scores = c(0, 5, 1, 2)), squared(c(1, 2, 4, 8), c(0, 5, 1, 2)))
})

test_that("a formula that could be misread is refused", {
  expect_refusal(pygmh_mh_test(Admit ~ Gender | Dept, admissions), "~ row + column | strata")
  expect_refusal(pygmh_mh_test(Freq ~ Admit + Gender * Dept, admissions), "~ row + column | strata")
  expect_refusal(pygmh_mh_test(~ Admit + Gender | Dept, admissions), "write Freq~Admit + Gender | Dept")
  expect_refusal(pygmh_mh_test(Freq ~ Admit + Sex, admissions), "Sex cannot be used")
  expect_refusal(pygmh_mh_test(Freq ~ Admit + Admit, admissions), "different columns")
  expect_refusal(pygmh_mh_test(I(Freq / 7) ~ Admit + Gender, admissions), "to pygmh_stratified_table()")
  expect_refusal(pygmh_mh_test(UCBAdmissions, data = admissions), "goes with a formula")
})

test_that("a formula's operators do no arithmetic on numeric strata", {
  coded <- transform(admissions, site = (as.integer(Dept) - 1) %/% 3 + 1, unit = (as.integer(Dept) - 1) %% 3 + 1)
  theirs <- mantelhaen.test(UCBAdmissions)
  expect_same(pygmh_mh_test(Freq ~ Admit + Gender | site / unit, coded), theirs)
  expect_same(pygmh_mh_test(Freq ~ Admit + Gender | unit %in% site, coded), theirs)
  expect_same(pygmh_mh_test(Freq ~ Admit + Gender | I(10 * site - unit), coded), theirs)
  expect_refusal(pygmh_mh_test(Freq ~ Admit + Gender | site - unit, coded), "inside I()")
  expect_refusal(pygmh_mh_test(Freq ~ Admit + Gender | (site + unit)^2, coded), "inside I()")
  expect_refusal(pygmh_mh_test(Freq ~ Admit + Gender + (site + unit)^2, coded), "inside I()")
})

test_that("an unused step of a scale keeps its place, in vectors as in a formula", {
  arm <- rep(c("a", "b"), each = 10)
  steps <- rep(c(1, 2, 4, 1, 2, 4), c(6, 3, 1, 2, 3, 5))
  pain <- ordered(steps, 1:4, c("none", "mild", "bad", "worst"))
  expected <- 19 * cor(arm == "a", steps)^2
  expect_near(pygmh_gmh_test(arm, pain, "row_means")$statistic, expected)
  expect_near(pygmh_gmh_test(~ arm + pain, hypothesis = "row_means")$statistic, expected)
  plain <- factor(pain, levels(pain), ordered = FALSE)
  expect_near(pygmh_gmh_test(arm, plain, "row_means", ordered = TRUE)$statistic, expected)
  expect_near(pygmh_gmh_test(arm, pain, "row_means", column_scores = 1:4)$statistic, expected)
  people <- people_of(UCBAdmissions)
  people$Admit <- ordered(people$Admit, c("Admitted", "Waiting", "Rejected"))
  expect_same(with(people, pygmh_mh_test(Admit, Gender, Dept)), mantelhaen.test(UCBAdmissions))
})

test_that("no generic ignores a level or a scale that was asked for", {
  test <- pygmh_mh_test(UCBAdmissions, alternative = "less")
  theirs <- mantelhaen.test(UCBAdmissions, alternative = "less", conf.level = 0.8)
  expect_near(generics::tidy(test, conf.int = TRUE, conf.level = 0.8)[c("conf.low", "conf.high")], theirs$conf.int)
  summary <- summary(test)
  expect_refusal(generics::tidy(summary, conf.level = 0.8), "to pygmh_summarize_table()")
  expect_identical(generics::tidy(summary, conf.level = 0.95), generics::tidy(summary))
  for (x in list(test, summary, detected(demo[3:8], demo$group, "North"))) {
    expect_refusal(confint(x, conf.level = 0.8), "takes `level`")
    expect_refusal(generics::tidy(x, exponentiate = TRUE), "Leave `exponentiate` out")
  }
})

test_that("coef, confint and tidy of a test", {
  for (side in c("two.sided", "less", "greater")) {
    ours <- pygmh_mh_test(UCBAdmissions, alternative = side)
    expect_near(confint(ours, level = 0.8), mantelhaen.test(UCBAdmissions, alternative = side, conf.level = 0.8)$conf.int)
  }
  expect_identical(dimnames(confint(ours)), list("common odds ratio", c("5 %", "100 %")))
  theirs <- mantelhaen.test(UCBAdmissions, exact = TRUE, conf.level = 0.8)
  expect_near(confint(pygmh_mh_test(UCBAdmissions, exact = TRUE), level = 0.8), theirs$conf.int, 1e-4)
  expect_equal(coef(ours), mantelhaen.test(UCBAdmissions)$estimate)
  expect_refusal(coef(pygmh_gmh_test(HairEyeColor)), "no estimate")
  expect_refusal(confint(ours, level = 95), "such as 0.95")

  row <- generics::tidy(pygmh_mh_test(cures, event = "yes"))
  columns <- c("statistic", "parameter", "p.value", "estimate", "conf.low", "conf.high")
  expect_near(row[columns], mantelhaen.test(cures[, 2:1, ])[c(tests, "estimate", "conf.int")])
  expect_match(row$direction, "cured = yes for arm = test, divided by")
  expect_match(as.data.frame(pygmh_mh_test(cures))$note, "until the event is named")
})

test_that("the generics of a table and its summary", {
  table <- pygmh_LabelledTable(cures, event = "yes")
  theirs <- mantelhaen.test(cures[, 2:1, ])
  summary <- summary(table)
  expect_equal(as.data.frame(table), as.data.frame(cures[, 2:1, ]))
  expect_near(coef(summary)["odds_ratio"], theirs$estimate)
  expect_near(confint(summary, "odds_ratio"), theirs$conf.int)
  expect_refusal(confint(summary, level = 0.9), "conf.level")
  expect_identical(coef(summary(pygmh_mh_test(table))), coef(summary))
  trend <- pygmh_gmh_test(HairEyeColor, "correlation", row_scores = c(1, 2, 4, 8), column_scores = c(0, 5, 1, 2))
  expect_near(subset(summary(trend), measure == "correlation")$statistic, trend$statistic)
  odds <- pygmh_common_odds_ratio(table, conf.level = 0.8)
  expect_near(confint(summary(odds), "odds_ratio"), odds$conf.int)
  expect_setequal(names(attributes(as.data.frame(summary))), c("names", "row.names", "class"))
  row <- subset(generics::tidy(summary), term == "odds_ratio")
  expect_near(row[c("conf.low", "conf.high")], theirs$conf.int)
  expect_match(row$direction, "cured = yes for arm = test")
  by_site <- summary(pygmh_stratified_tables(trial, "arm", "cured", by = "site", event = "yes"))
  expect_near(coef(by_site)["site = b: odds_ratio"], 11 * 19 / (14 * 6))
})

test_that("the generics of DIF results", {
  people <- na.omit(demo[2:10])
  results <- detected(people[-1], people$group, "North", purification = "none")
  counts <- table(people$group, -people$Q4, rowSums(people[-1]))
  theirs <- mantelhaen.test(counts, conf.level = 0.9)
  expect_near(coef(results)["Q4"], -2.35 * log(theirs$estimate))
  expect_near(confint(results, "Q4", 0.9), rev(-2.35 * log(theirs$conf.int)))
  row <- generics::tidy(results)[4, ]
  expect_near(row$p.value, theirs$p.value)
  expect_match(row$direction, "South against North")
  expect_shown(results, "All items")
  expect_not_shown(results[1:2, ], "All items")
  expect_shown(summary(results), "North")
  expect_s3_class(summary(results[c("delta", "smd")]), "table")
  expect_refusal(coef(results[c("item", "smd")]), "all its columns")
})

test_that("plot draws each kind of result", {
  results <- detected(demo[3:8], demo$group, "North")
  table <- pygmh_LabelledTable(UCBAdmissions)
  size <- function(code) {
    file <- withr::local_tempfile()
    withr::with_pdf(file, code, compress = FALSE)
    file.size(file)
  }
  blank <- size(plot.new())
  for (x in list(results, table, summary(table), pygmh_mh_test(table))) expect_gt(size(plot(x)), blank + 1000)
  expect_gt(size(plot(results, "Q4")), blank + 1000)
  for (x in list(pygmh_gmh_test(HairEyeColor), pygmh_summarize_table(HairEyeColor))) {
    expect_gt(size(plot(x)), blank + 1000)
  }
  expect_refusal(plot(pygmh_mh_test(table, exact = TRUE)), "pygmh_common_odds_ratio()")
  file <- withr::local_tempfile(fileext = ".svg")
  plot(pygmh_common_risk_difference(table, conf.level = 0.8), file = file)
  expect_match(readLines(file), "80%", all = FALSE)
})

test_that("tables and results survive saveRDS", {
  weighted <- transform(trial, weight = 1 + seq_along(arm) %% 3, school = seq_along(arm) %% 20)
  design <- pygmh_SamplingDesign(weighted, weight = "weight", psu = "school")
  saved <- list(
    table = pygmh_LabelledTable(cures, event = "yes"), odds = pygmh_mh_test(UCBAdmissions), design = design,
    survey = pygmh_stratified_table(weighted, "arm", "cured", "site", design = design),
    ranks = pygmh_mann_whitney_probability(~ supp + len, ToothGrowth),
    cuts = pygmh_cumulative_odds_ratio(~ supp + len, ToothGrowth),
    results = detected(demo[3:8], demo$group, "North"),
    long = pygmh_long_responses(cbind(demo[1:2], stack(demo[3:4])), "id", "ind", "values")
  )
  uses <- quote(list(
    coef(summary(table)), confint(odds, level = 0.8), pygmh_gmh_test(survey)$p.value,
    confint(ranks, level = 0.8), confint(cuts, level = 0.8), reticulate::py_to_r(design$df), as.table(pygmh_item_table(results, "Q4")),
    pygmh_verify_run(pygmh_write_run(results, tempfile()))$ok, capture.output(results, table, odds)
  ))
  file <- withr::local_tempfile()
  saveRDS(saved, file)
  expect_refusal(detected(readRDS(file)$long, "group", "North"), "another R session")
  stale <- readRDS(file)$table
  attr(attr(stale, "python"), "version") <- "0.0.1"
  expect_refusal(pygmh_mh_test(stale), "pygmh 0.0.1")
  expect_identical(in_new_session(bquote(saveRDS(with(readRDS(.(file)), .(uses)), .(file)))), "")
  expect_identical(readRDS(file), eval(uses, saved))
})
