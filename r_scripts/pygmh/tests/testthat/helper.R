expect_near <- function(ours, theirs, tolerance = 1e-9) {
  expect_gt(length(unlist(ours)), 0)
  expect_equal(as.double(unlist(ours)), as.double(unlist(theirs)), tolerance = tolerance)
}

tests <- c("statistic", "parameter", "p.value")

expect_same <- function(ours, theirs, fields = c(tests, "estimate", "conf.int")) {
  expect_near(ours[fields], theirs[fields])
}

expect_refusal <- function(call, words) expect_error(call, words, fixed = TRUE, class = "pygmh_InputError")

shown <- function(x) gsub("\\s+", " ", paste(capture.output(x), collapse = " "))
expect_shown <- function(x, words) expect_match(shown(x), words, fixed = TRUE)
expect_not_shown <- function(x, words) expect_false(grepl(words, shown(x), fixed = TRUE))

# What the code prints in another R process, errors included.
in_new_session <- function(code, variables = character()) {
  script <- withr::local_tempfile(lines = c("library(pygmh)", deparse(code)))
  withr::local_envvar(c(
    R_LIBS = paste(.libPaths(), collapse = .Platform$path.sep), R_TESTS = "",
    variables
  ))
  said <- suppressWarnings(system2(file.path(R.home("bin"), "Rscript"), shQuote(script), TRUE, TRUE))
  paste(said, collapse = " ")
}

people_of <- function(counts) {
  cells <- as.data.frame(counts)
  cells[rep(seq_len(nrow(cells)), cells$Freq), names(cells) != "Freq"]
}

trial <- people_of(as.table(array(
  c(10, 18, 20, 12, 14, 19, 11, 6), c(2, 2, 2),
  list(arm = c("test", "placebo"), cured = c("no", "yes"), site = c("a", "b"))
)))
cures <- xtabs(~ arm + cured + site, trial)
demo <- read.csv(pygmh_demo_file(), na.strings = "")

detected <- function(...) suppressMessages(pygmh_detect_dif(...))
