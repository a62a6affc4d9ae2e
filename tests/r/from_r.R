# r_scripts/pygmh.R as a user calls it, beside base R. test_from_r.py runs this once, in an empty
# folder, and reads the outcome of each check from checks.tsv.

arguments <- commandArgs(trailingOnly = TRUE)
source(arguments[1])
demo_file <- arguments[2]
demo <- read.csv(demo_file, na.strings = "")

check <- function(name, code) {
  expression <- substitute(code)
  problem <- tryCatch({
    eval(expression, new.env(parent = globalenv()))
    "passed"
  }, error = function(e) gsub("\\s+", " ", conditionMessage(e)))
  cat(name, "\t", problem, "\n", sep = "", file = "checks.tsv", append = TRUE)
}
near <- function(ours, theirs, tolerance = 1e-9) {
  stopifnot(length(ours) > 0)
  all.equal(as.double(unlist(ours)), as.double(unlist(theirs)), tolerance = tolerance)
}
tests <- c("statistic", "parameter", "p.value")
same <- function(ours, theirs, fields = c(tests, "estimate", "conf.int")) near(ours[fields], theirs[fields])
refuses <- function(call, words) grepl(words, tryCatch({ call; "" }, pygmh_InputError = conditionMessage))
shows <- function(x, words) grepl(words, gsub("\\s+", " ", paste(capture.output(x), collapse = " ")), fixed = TRUE)
people_of <- function(counts) with(list(cells = as.data.frame(counts)), cells[rep(seq_len(nrow(cells)), cells$Freq), ])

trial <- people_of(as.table(array(
  c(10, 18, 20, 12, 14, 19, 11, 6), c(2, 2, 2),
  list(arm = c("test", "placebo"), cured = c("no", "yes"), site = c("a", "b"))
)))
cures <- xtabs(~ arm + cured + site, trial)

check("mh_test equals mantelhaen.test", {
  for (side in c("two.sided", "less", "g")) {
    for (correct in c(TRUE, FALSE)) {
      ours <- pygmh_mh_test(UCBAdmissions, alternative = side, correct = correct, conf.level = 0.9)
      theirs <- mantelhaen.test(UCBAdmissions, alternative = side, correct = correct, conf.level = 0.9)
      stopifnot(same(ours, theirs), identical(ours[c("alternative", "null.value")], theirs[c("alternative", "null.value")]))
    }
    ours <- pygmh_mh_test(UCBAdmissions, alternative = side, exact = TRUE)
    theirs <- mantelhaen.test(UCBAdmissions, alternative = side, exact = TRUE)
    stopifnot(same(ours, theirs, tests), near(ours$conf.int, theirs$conf.int, 1e-4))
  }
  stopifnot(
    inherits(ours, "htest"), ours$data.name == "UCBAdmissions",
    same(pygmh_mh_test(UCBAdmissions, correction = FALSE, alternative = "two-sided"), mantelhaen.test(UCBAdmissions, correct = FALSE)),
    refuses(pygmh_mh_test(UCBAdmissions, correct = TRUE, correction = FALSE), "not both"),
    refuses(pygmh_mh_test(UCBAdmissions, correct = NA), "is NA"),
    refuses(pygmh_mh_test(UCBAdmissions, alternative = "lower"), "two.sided")
  )
})

check("an ftable is stratified", stopifnot(
  same(pygmh_mh_test(ftable(UCBAdmissions)), mantelhaen.test(UCBAdmissions)),
  same(pygmh_gmh_test(ftable(HairEyeColor, row.vars = 1)), mantelhaen.test(HairEyeColor), tests)
))

check("vectors keep their levels' order", {
  people <- people_of(UCBAdmissions)
  people$Dept[1:7] <- NA
  ours <- pygmh_mh_test(people$Gender, people$Admit, people$Dept)
  theirs <- mantelhaen.test(people$Gender, people$Admit, people$Dept)
  stopifnot(
    same(ours, theirs), ours$data.name == theirs$data.name, shows(ours, "7 people with no Dept"),
    same(pygmh_mh_test(pygmh_stratified_table(people, "Gender", "Admit", "Dept")), theirs),
    refuses(pygmh_mh_test(1:3, 1:4), "one length"), refuses(pygmh_mh_test(UCBAdmissions, 1:24), "table alone"),
    refuses(pygmh_mh_test(people), "pygmh_stratified_table")
  )
})

check("estimates wait for the event", {
  theirs <- mantelhaen.test(cures[, 2:1, ])
  is_cured <- trial$cured == "yes"
  for (case in list(list(trial$cured, "yes"), list(is_cured, TRUE), list(is_cured, "TRUE"), list(is_cured + 0, 1))) {
    data <- transform(trial, cured = case[[1]])
    for (x in list(xtabs(~ arm + cured + site, data), pygmh_stratified_table(data, "arm", "cured", "site"))) {
      withheld <- pygmh_mh_test(x)
      stopifnot(
        same(withheld, theirs, tests), is.na(c(withheld$estimate, withheld$conf.int)),
        shows(withheld, "until the event is named"), same(pygmh_mh_test(x, event = case[[2]]), theirs)
      )
    }
  }
  turned <- pygmh_common_odds_ratio(cures, event = "yes", treatment = "placebo", control = "test")
  stopifnot(
    near(turned$estimate, 1 / theirs$estimate), shows(turned, "cured = yes for arm = placebo"),
    refuses(pygmh_mh_test(cures, alternative = "less"), "event")
  )
})

check("estimates wait for the treatment", {
  theirs <- mantelhaen.test(cures[, 2:1, ], alternative = "greater")
  is_tested <- trial$arm == "test"
  for (case in list(list(is_tested, TRUE), list(is_tested + 0, 1), list(ifelse(is_tested, "yes", "no"), "yes"))) {
    data <- transform(trial, arm = case[[1]])
    for (x in list(xtabs(~ arm + cured + site, data), pygmh_stratified_table(data, "arm", "cured", "site"))) {
      ours <- pygmh_mh_test(x, alternative = "greater", event = "yes", treatment = case[[2]])
      stopifnot(
        shows(pygmh_mh_test(x), "until the event and the treatment are named"),
        is.na(pygmh_common_odds_ratio(x, event = "yes")$estimate),
        refuses(pygmh_mh_test(x, alternative = "greater", event = "yes"), "treatment="),
        same(ours, theirs), shows(ours, paste("cured = yes for arm =", case[[2]]))
      )
    }
  }
})

check("the nominal p-value of Breslow and Day", {
  thin <- pygmh_breslow_day_test(array(c(2, 1, 1, 2, 1, 2, 2, 1, 3, 1, 1, 1), c(2, 2, 3)))
  stopifnot(
    is.na(thin$p.value), shows(thin, "nominal p-value"), !shows(pygmh_mh_test(cures), "nominal"),
    near(thin$nominal_pvalue, pchisq(thin$statistic, 2, lower.tail = FALSE))
  )
})

check("scores order text levels", {
  people <- people_of(margin.table(HairEyeColor, 1:2))
  hair <- c(1, 2, 4, 8)
  eye <- c(Brown = 0, Blue = 5, Hazel = 1, Green = 2)
  expected <- (nrow(people) - 1) * cor(hair[people$Hair], eye[people$Eye])^2
  correlation <- function(...) pygmh_gmh_test(..., hypothesis = "correlation", row_scores = hair, column_scores = rev(eye))$statistic
  doses <- table(dose = factor(people$Hair, labels = c(10, 0, 5, 1)), people$Eye)
  stopifnot(
    near(correlation(people$Hair, people$Eye), expected), near(correlation(doses), expected),
    near(correlation(pygmh_stratified_table(people, "Hair", "Eye")), expected),
    near(pygmh_gmh_test(doses, row_contrasts = hair, column_contrasts = eye)$statistic, expected),
    refuses(pygmh_gmh_test(HairEyeColor, "correlation"), "no order"),
    pygmh_gmh_test(HairEyeColor, "row_means", ordered = TRUE)$parameter == 3,
    pygmh_gmh_test(people$Hair, as.ordered(people$Eye), hypothesis = "row_means")$parameter == 3
  )
})

check("a continuous endpoint", {
  ranked <- pygmh_gmh_test(quakes$mag > 5, quakes$long, hypothesis = "row_means", column_scores = "rank")
  wins <- wilcox.test(long ~ mag > 5, quakes)$statistic
  stopifnot(
    same(ranked, kruskal.test(long ~ mag > 5, quakes), tests),
    near(pygmh_mann_whitney_probability(quakes$mag > 5, quakes$long, treatment = FALSE)$estimate, wins / prod(table(quakes$mag > 5)))
  )
})

check("the estimators", {
  one <- cures[, 2:1, 1]
  risks <- one[, 1] / rowSums(one)
  for (side in c("two.sided", "less", "greater")) {
    ours <- pygmh_common_risk_difference(one, interval = "binomial", alternative = side)
    stopifnot(near(ours$conf.int, prop.test(one, correct = FALSE, alternative = side)$conf.int))
  }
  margin <- pygmh_common_risk_difference(one, margin = 0.1, alternative = "greater")
  at_limit <- pygmh_common_risk_difference(one, margin = margin$conf.int[1], alternative = "greater")
  stopifnot(
    near(pygmh_common_risk_ratio(one)$estimate, risks[1] / risks[2]),
    near(pygmh_common_risk_ratio(cures, event = "yes")$by_stratum$estimate[1], risks[1] / risks[2]),
    near(pygmh_common_risk_difference(one, margin = 0)$statistic^2, chisq.test(one, correct = FALSE)$statistic * 59 / 60),
    near(at_limit$p.value, 0.05, 1e-6), margin$null.value == 0.1,
    near(pygmh_cumulative_odds_ratio(cures, column_scores = c(no = 0, yes = 1))$estimate, mantelhaen.test(cures[, 2:1, ])$estimate),
    refuses(pygmh_common_risk_difference(one, interval = "newcomb"), "newcombe")
  )
})

check("further tests and the summary", {
  one <- cures[, , 1]
  sampled <- pygmh_monte_carlo_test(one, resamples = 1999, seed = 3e9)
  summary <- pygmh_summarize_table(cures, event = "yes", conf.level = 0.9, zelen = TRUE, intervals = "newcombe", margin = 0, alternative = "two.sided")
  odds <- summary[summary$measure == "odds_ratio", ]
  by_site <- pygmh_stratified_tables(trial, "arm", "cured", by = "site", event = "yes")
  stopifnot(
    abs(sampled$p.value - fisher.test(one)$p.value) < 4 * sampled$p.value.se,
    pygmh_breslow_day_test(UCBAdmissions, tarone = TRUE)$parameter == 5,
    near(pygmh_zelen_test(cures)$p.value, summary$pvalue[summary$measure == "zelen"]),
    near(pygmh_mantel_fleiss(one), 14),
    near(odds[c("low", "high")], mantelhaen.test(cures[, 2:1, ], conf.level = 0.9)$conf.int),
    shows(summary, "110 people in 2 strata"), !shows(odds, "110 people"),
    identical(unique(pygmh_summarize_table(by_site)$by), c("site = a", "site = b")),
    near(as.table(by_site[["site = a"]]), one[, 2:1]), refuses(pygmh_gmh_test(by_site), "several"),
    near(as.table(pygmh_LabelledTable(cures, control = "test")), cures[2:1, , ]),
    shows(pygmh_explain(cures, "general", max_strata = 1), "placebo 18 12")
  )
})

check("a sampling design", {
  data <- transform(trial, weight = 1 + seq_along(arm) %% 3, school = seq_along(arm) %% 20)
  weighted <- mantelhaen.test(xtabs(weight ~ arm + cured + site, data)[, 2:1, ])
  for (design in list(
    pygmh_SamplingDesign(data, weight = "weight", psu = "school"),
    pygmh_SamplingDesign(weight = data$weight, psu = data$school)
  )) {
    table <- pygmh_stratified_table(data, "arm", "cured", "site", design = design, event = "yes")
    test <- pygmh_gmh_test(table)
    stopifnot(
      near(pygmh_common_odds_ratio(table)$estimate, weighted$estimate), near(test$parameter, c(1, 19)),
      near(test$p.value, pf(test$statistic, 1, 19, lower.tail = FALSE)), refuses(as.table(table), "sampling design")
    )
  }
})

check("DIF", {
  data <- transform(demo, Q1 = replace(Q1, 1:100, NA), Q2 = replace(Q2, 1:100, 9L))
  results <- pygmh_detect_dif(data[-(1:2)], data$group, "North", missing_codes = 9, min_group_size = 40)
  write.csv(results, "dif.csv", row.names = FALSE)
  left_out <- pygmh_DifResult(results)$people_left_out
  counts <- as.table(pygmh_item_table(results, "Q4"))
  stopifnot(
    near(left_out$person[left_out$reason == "no group"], which(is.na(data$group))),
    near(results$odds_ratio[4], mantelhaen.test(counts[, , apply(counts, 3, sum) > 1])$estimate)
  )
})

check("long data, plots, runs and plans", {
  results <- pygmh_detect_dif(demo[3:8], demo$group, reference = "North", anchor = c("Q1", "Q2", "Q3"))
  inspection <- pygmh_inspect_items(demo[3:8])
  stopifnot(all.equal(inspection$items$item_rest_correlation[1], cor(demo[[3]], rowSums(demo[4:8]))))
  drafted <- pygmh_detect_dif(demo[3:8], demo$group, "North", anchor = c("Q1", "Q2", "Q3"), scoring = inspection$values)
  stopifnot(identical(drafted$delta, results$delta))
  rows <- cbind(demo[1:2], stack(demo[3:8]))
  long <- pygmh_long_responses(rows, "id", "ind", "values")
  from_long <- pygmh_detect_dif(long, "group", "North", anchor = c("Q1", "Q2", "Q3"))
  pygmh_plot_item(results, "Q4", file = "item.svg")
  pygmh_plot_effects(results, file = "effects.svg")
  pdf("scores.pdf")
  pygmh_plot_score_distributions(results)
  dev.off()
  pygmh_write_run(results, "run", data = demo_file)
  verdict <- pygmh_verify_run("run", data = demo_file)
  cat("1\n", file = "run/results.csv", append = TRUE)
  file.copy(demo_file, "demo.csv")
  writeLines(c(
    "forms = [{ file = 'demo.csv', items = 'Q1:Q6' }]",
    "comparisons = [{ group = 'group', reference = 'North' }]"
  ), "plan.toml")
  stopifnot(
    near(from_long$statistic, results$statistic), file.size(c("item.svg", "effects.svg", "scores.pdf")) > 5000,
    near(pygmh_DifResult(from_long)$people_left_out$person, demo$id[is.na(demo$group)]),
    verdict$ok, !pygmh_verify_run("run")$ok,
    identical(pygmh_run_plan("plan.toml", "planned")$results$item, paste0("Q", 1:6))
  )
})

check("simulation", {
  items <- lapply(c(-1, 0, 1), function(b) pygmh_Item(model = "rasch", b = b))
  simulated <- pygmh_simulate_test(pygmh_ItemBank(items), 300, 200, dif_items = 2, shift = 3, shape = pygmh_Shape())
  means <- tapply(simulated$responses[[2]], simulated$group, mean)
  design <- pygmh_Design(replications = 10, dif_items = 2, conditions = list(items = 5, shift = 2, group_size = c(200, 300)))
  study <- pygmh_run_study(design, workers = 1)
  power <- pygmh_power_analysis(5, n_reference = 200, n_focal = 100, shift = 1, replications = 5, workers = 1)
  stopifnot(
    refuses(pygmh_simulate_test(items, 20, 20, dif_items = 0), "from 1 to 3"),
    means["focal"] < means["reference"] - 0.2, study$rate[study$measure == "power"] == 1,
    near(unique(power$curve$n_focal), c(50, 100, 200)), shows(power, "With 100 people"),
    ncol(pygmh_simulate_test(pygmh_ItemBank(4, "graded", seed = 1), 20, 20)$responses) == 4,
    reticulate::py_to_r(pygmh_read_design("khalid", replications = 7)$replications) == 7
  )
})
