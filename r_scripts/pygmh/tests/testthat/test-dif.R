demo_file <- pygmh_demo_file()

test_that("DIF", {
  data <- transform(demo, Q1 = replace(Q1, 1:100, NA), Q2 = replace(Q2, 1:100, 9L))
  expect_message(results <- pygmh_detect_dif(data[-(1:2)], data$group, "North", missing_codes = 9, min_group_size = 40), "6 people with no group")
  left_out <- pygmh_DifResult(results)$people_left_out
  counts <- as.table(pygmh_item_table(results, "Q4"))
  expect_near(left_out$person[left_out$reason == "no group"], which(is.na(data$group)))
  expect_near(results$odds_ratio[4], mantelhaen.test(counts[, , apply(counts, 3, sum) > 1])$estimate)
})

test_that("long data, plots, runs and plans", {
  withr::local_dir(withr::local_tempdir())
  results <- detected(demo[3:8], demo$group, reference = "North", anchor = c("Q1", "Q2", "Q3"))
  inspection <- pygmh_inspect_items(demo[3:8])
  expect_equal(inspection$items$item_rest_correlation[1], cor(demo[[3]], rowSums(demo[4:8])))
  drafted <- detected(demo[3:8], demo$group, "North", anchor = c("Q1", "Q2", "Q3"), scoring = inspection$values)
  expect_identical(drafted$delta, results$delta)
  rows <- cbind(demo[1:2], stack(demo[3:8]))
  long <- pygmh_long_responses(rows, "id", "ind", "values")
  from_long <- detected(long, "group", "North", anchor = c("Q1", "Q2", "Q3"))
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
  expect_near(from_long$statistic, results$statistic)
  expect_true(all(file.size(c("item.svg", "effects.svg", "scores.pdf")) > 5000))
  expect_near(pygmh_DifResult(from_long)$people_left_out$person, demo$id[is.na(demo$group)])
  expect_true(verdict$ok)
  expect_true(!pygmh_verify_run("run")$ok)
  expect_identical(pygmh_run_plan("plan.toml", "planned")$results$item, paste0("Q", 1:6))
})

test_that("a committee's decisions are filed from a data frame", {
  withr::local_dir(withr::local_tempdir())
  pygmh_write_run(detected(demo[-(1:2)], demo$group, "North"), "run")
  sheet <- pygmh_review_sheet("run")
  expect_setequal(sheet$item, c("Q4", "Q9", "Q13", "Q18"))
  expect_refusal(pygmh_file_decisions("run", sheet, "minutes"), "Q13")
  sheet <- transform(sheet, decision = ifelse(item == "Q9", "remove", "keep"), reviewer = "Panel", date = as.Date("2026-05-04"))
  told <- capture_messages(filed <- pygmh_file_decisions("run", sheet[4:1, ], "minutes"))
  expect_match(told, "reason", all = FALSE)
  expect_identical(filed$item[filed$decision == "remove"], "Q9")
  expect_identical(unique(filed$date), "2026-05-04")
  expect_true(pygmh_verify_run("minutes")$ok)
})

test_that("a plan may be a list that holds its data", {
  plan <- list(
    forms = list(list(file = demo, name = "demo", items = "Q1:Q6")),
    comparisons = list(list(group = "group", reference = "North"))
  )
  expect_near(pygmh_run_plan(plan)$results$delta, coef(detected(demo[3:8], demo$group, "North")))
})
