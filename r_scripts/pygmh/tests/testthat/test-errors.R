test_that("advice works in R", {
  cases <- xtabs(ncases ~ alcgp + tobgp + agegp, esoph)
  expect_refusal(pygmh_gmh_test(cases, "correlation"), "`ordered = TRUE`")
  expect_same(
    pygmh_gmh_test(cases, "correlation", ordered = TRUE),
    pygmh_gmh_test(cases, "correlation", row_scores = 1:4, column_scores = 1:4), tests
  )
  expect_shown(pygmh_summarize_table(cases), "`ordered = TRUE`")
  expect_match(pygmh_summarize_table(cases)$note, "`ordered = TRUE`", all = FALSE)
  made <- pygmh_stratified_table(as.data.frame(cases), "alcgp", "tobgp", weight = "Freq")
  expect_refusal(pygmh_gmh_test(made, "correlation"), "Give `row_order` to pygmh_stratified_table()")

  coded <- transform(demo[3:18], Q2 = replace(Q2, 1:40, 9))
  advice <- tryCatch(detected(coded, demo$group, "North"), pygmh_InputError = conditionMessage)
  setting <- regmatches(advice, regexpr("missing_codes = [^`]+", advice))
  followed <- eval(str2lang(sprintf('detected(coded, demo$group, "North", %s)', setting)))
  expect_near(coef(followed), coef(detected(replace(coded, coded == 9, NA), demo$group, "North")))

  reversed <- transform(demo[3:18], Q2 = 1 - Q2, Q7 = 1 - Q7)
  advice <- tryCatch(detected(reversed, demo$group, "North"), pygmh_InputError = conditionMessage)
  setting <- regmatches(advice, regexpr("reverse = [^`]+", advice))
  expect_identical(setting, 'reverse = c("Q2", "Q7")')
  followed <- eval(str2lang(sprintf('detected(reversed, demo$group, "North", %s)', setting)))
  expect_near(coef(followed), coef(detected(demo[3:18], demo$group, "North")))
})

test_that("an unknown argument gets the nearest real one", {
  expect_refusal(pygmh_gmh_test(HairEyeColor, cscores = 1:4), "Did you mean `column_scores`")
  expect_refusal(pygmh_gmh_test(HairEyeColor, rscores = 1:4), "Did you mean `row_scores`")
  expect_refusal(pygmh_detect_dif(demo[3:8], demo$group, focal.name = "South"), "Did you mean `focal`")
  expect_refusal(pygmh_mh_test(cures, row_order = 1:2), "Give `row_order` to pygmh_stratified_table()")
  expect_refusal(pygmh_mh_test(cures, xyzzy = 1), "`xyzzy`. See ?pygmh_mh_test")
  expect_refusal(pygmh_zelen_test(cures, NULL, NULL, 0.9), "needs a name for the argument 0.9")
})

test_that("other mistakes are R's errors too", {
  expect_refusal(pygmh_detect_dif(demo[3:8], demo$group), "needs the argument `reference`")
  expect_refusal(pygmh_detect_dif(demo[3:8], "group", "North"), "such as data$group")
  expect_refusal(pygmh_mh_test(cures, conf.level = 95), "such as 0.95")
  expect_refusal(pygmh_mh_test(cures, exact = "no"), "`exact` must be TRUE or FALSE")
  expect_refusal(pygmh_common_risk_difference(UCBAdmissions, margin = "a"), "of the wrong kind")
  expect_refusal(pygmh_zelen_test(cures, "general"), "takes no hypothesis")
  expect_refusal(pygmh_plot_effects(demo), "the result of pygmh_detect_dif()")
})
