# Tests and estimates of a table, as htest objects.

python_side <- function(alternative) {
  sides <- c("two.sided", "less", "greater")
  side <- sides[pmatch(chartr("-", ".", or_else(alternative, "two.sided")), sides)]
  if (length(side) != 1 || is.na(side)) {
    stop(pygmh_InputError('alternative must be "two.sided", "less" or "greater".'))
  }
  chartr(".", "-", side)
}

# The Python function's result for the table, with R's names for arguments turned into Python's.
analyse <- function(python, table, arguments = table$arguments) {
  names <- c(correct = "correction", conf.level = "confidence_level")
  for (name in intersect(names(names), names(arguments))) {
    if (names[name] %in% names(arguments)) stop(pygmh_InputError("Give ", name, " or ", names[name], ", not both."))
    names(arguments)[names(arguments) == name] <- names[name]
  }
  if (!is.null(arguments[["alternative"]])) arguments$alternative <- python_side(arguments$alternative)
  call_python(python, c(list(table$python), arguments))
}

tidy_row <- function(result, level = 0.95) to_r(call_python(result$tidy_row, list(level)))

new_htest <- function(result, table) {
  account <- vapply(to_r(result$table$describe()), in_r, "", USE.NAMES = FALSE)
  test <- list(method = tidy_row(result)$label, data.name = table$name, account = account)
  scores <- table$arguments[intersect(names(table$arguments), c("row_scores", "column_scores"))]
  structure(test, python = kept(result), scores = scores, class = c("pygmh_htest", "htest"))
}

with_remarks <- function(test, row) {
  if (isTRUE(nzchar(row[["note"]]))) test$note <- union(test$note, in_r(row$note))
  if (isTRUE(nzchar(row[["direction"]]))) test$direction <- row$direction
  test
}

with_statistic <- function(test, result, symbol = "Q") {
  row <- tidy_row(result)
  test$statistic <- setNames(with_na(row$statistic), symbol)
  if (symbol == "Q") test$parameter <- c(df = row$df)
  if (reticulate::py_has_attr(result, "design_df")) test$parameter["design df"] <- to_r(result$design_df)
  test$p.value <- with_na(row$pvalue)
  test$p.value.se <- row[["pvalue_se"]]
  if (!is.null(row[["nominal_pvalue"]])) test$nominal_pvalue <- with_na(row$nominal_pvalue)
  with_remarks(test, row)
}

# The tidy row with the interval at this level. `recipe` is kept with the test, for confint().
interval_row <- function(recipe, level) {
  # A one-sided 95% limit is a limit of the two-sided 90% interval. The other is the end of the range.
  is_halved <- recipe$side != "two-sided"
  if (!is.numeric(level) || !isTRUE(level > is_halved / 2 & level < 1)) {
    stop(pygmh_InputError("The confidence level must lie between ", is_halved / 2, " and 1, such as 0.95."))
  }
  if (is_halved) level <- 2 * level - 1
  estimate <- live(recipe$estimate)
  row <- if (identical(recipe$method, "wald")) tidy_row(estimate, level) else
    to_r(call_python(estimate$interval_row, list(recipe$method, level)))
  if (is_halved && !is.na(row$estimate)) {
    if (recipe$side == "less") row$low <- recipe$range[1] else row$high <- recipe$range[2]
  }
  row
}

with_estimate <- function(test, estimate, name, range, side, level, method = "wald") {
  recipe <- list(estimate = kept(estimate), range = range, side = side, method = method)
  row <- interval_row(recipe, level)
  test$estimate <- setNames(with_na(row$estimate), name)
  test$stderr <- row[["standard_error"]]
  test$conf.int <- structure(with_na(c(row$low, row$high)), conf.level = level)
  structure(with_remarks(test, row), interval = recipe)
}

with_null <- function(test, value, side) {
  test$null.value <- setNames(value, names(test$estimate))
  test$alternative <- chartr("-", ".", side)
  test
}

testing <- function(symbol = "Q") {
  function(python, given) {
    table <- one_table(given)
    result <- analyse(python, table)
    test <- with_statistic(new_htest(result, table), result, symbol)
    for (name in c("z", "draws")) {
      if (reticulate::py_has_attr(result, name)) test[[name]] <- c(to_r(result[[name]]))
    }
    if (anyNA(test[["z"]])) test$z <- NULL
    if (!is.null(given[["alternative"]])) test$alternative <- chartr("-", ".", python_side(given$alternative))
    test
  }
}

testing_mh <- function(python, given) {
  table <- one_table(given)
  side <- python_side(given[["alternative"]])
  level <- or_else(given[["conf.level"]], 0.95)
  result <- analyse(python, table, without(table$arguments, "conf.level"))
  is_exact <- reticulate::py_has_attr(result, "confidence_interval")
  test <- with_statistic(new_htest(result, table), result, if (is_exact) "S" else "Q")
  # The exact test's own interval is one-sided already.
  estimate <- if (is_exact) result else pygmh_module()$common_odds_ratio(result$table)
  test <- with_estimate(test, estimate, "common odds ratio", c(0, Inf), if (is_exact) "two-sided" else side, level)
  with_null(test, 1, side)
}

# The handler of an estimator whose values lie between `low` and `high`.
estimating <- function(low, high) {
  function(python, given) {
    table <- one_table(given)
    side <- python_side(given[["alternative"]])
    level <- or_else(given[["conf.level"]], 0.95)
    margin <- given[["margin"]]
    result <- analyse(python, table, without(table$arguments, "alternative", "conf.level", "interval", "margin"))
    # With a margin, the default interval is the one that agrees with the test.
    is_tested <- !is.null(margin) && identical(or_else(given[["method"]], "mh"), "mh")
    method <- or_else(given[["interval"]], if (is_tested) "mn" else "wald")
    test <- new_htest(result, table)
    test <- with_estimate(test, result, tolower(sub(",.*", "", test$method)), c(low, high), side, level, method)
    test$method <- interval_row(attr(test, "interval"), level)$label
    test$by_stratum <- r_frame(result$by_stratum(level))
    if (is.null(margin)) return(test)
    against <- call_python(result$test, list(margin, alternative = side))
    test$method <- paste0(test$method, "; ", tidy_row(against)$label)
    with_null(with_statistic(test, against, "z"), margin, side)
  }
}

# The handler of any other function of one table.
of_table <- function(python, given) from_python(analyse(python, one_table(given)))

drawing_forest <- function(python, given) {
  recipe <- attr(given$estimate, "interval")
  # An exact test has no estimates for its strata.
  if (inherits(given$estimate, "pygmh_htest") && (is.null(recipe) || !reticulate::py_has_attr(live(recipe$estimate), "by_stratum"))) {
    stop(pygmh_InputError("This test has no estimates by stratum. Plot the result of pygmh_common_odds_ratio()."))
  }
  arguments <- if (is.null(recipe)) {
    list(one_table(list(x = given$estimate))$python)
  } else {
    # A one-sided limit is drawn as one end of a two-sided interval.
    level <- attr(given$estimate$conf.int, "conf.level")
    if (recipe$side != "two-sided") level <- 2 * level - 1
    list(live(recipe$estimate), confidence_level = level, method = recipe$method)
  }
  draw(call_python(python, arguments), given[["file"]])
}

explaining <- function(python, given) {
  result <- analyse(python, one_table(given))
  printed(list(text = python_text(result), latex = to_r(result$to_latex())), result)
}

summarizing <- function(python, given) {
  summary <- analyse(python, given_table(given))
  rows <- structure(r_frame(summary$to_frame()), by_stratum = r_frame(summary$by_stratum))
  printed(rows, summary, class = "pygmh_summary")
}

print.pygmh_htest <- function(x, ...) {
  NextMethod()
  direction <- if (is.null(x$estimate)) {
    if (is.null(x[["z"]])) sprintf("The test is of %s.", x$direction) else sprintf("z = %.4f: %s.", x$z, x$direction)
  } else if (!anyNA(x$estimate)) {
    sprintf("The estimate is %s.", x$direction)
  }
  nominal <- if (anyNA(x$p.value) && !anyNA(x$nominal_pvalue)) {
    sprintf("The nominal p-value, which other programs print, is %.4g.", x$nominal_pvalue)
  }
  sentences <- c(direction, sprintf("Note: %s.", x$note), nominal, x$account)
  writeLines(c(strwrap(sentences, exdent = 2), ""))
  invisible(x)
}

# An htest, or the result of CMHtest() or difMH(), with what R keeps in attributes made plain.
their_results <- function(x) {
  if (is.character(x) && !is.matrix(x)) return(path.expand(x))
  if (is.list(x) && !is.object(x) && length(x) && inherits(x[[1]], "CMHtest") && !is.null(names(x))) {
    if (is.null(x[["ALL"]])) stop(pygmh_InputError("These test each stratum apart. Give CMHtest() overall = TRUE."))
    x <- x$ALL
  }
  if (inherits(x, "CMHtest")) x <- array(as.double(unlist(x$table)), dim(x$table), dimnames(x$table))
  if (is.matrix(x) || is.data.frame(x)) {
    frame <- python_frame(as.data.frame(x))
    if (.row_names_info(as.data.frame(x)) > 0) frame$index <- as.list(rownames(x))
    return(frame)
  }
  if (!is.list(x) || !length(x)) stop(pygmh_InputError("theirs must be a file, a data frame, an htest or a list of those."))
  if (!is.object(x) && all(vapply(x, function(each) is.list(each) || is.matrix(each), NA))) return(lapply(unname(x), their_results))
  parts <- c(unclass(x), conf.level = attr(x[["conf.int"]], "conf.level"))
  parts <- Filter(function(part) is.atomic(part) && length(part), parts)
  lapply(parts, function(part) if (is.matrix(part) && !is.null(colnames(part))) their_results(part) else as.vector(part))
}

# A test's estimate and interval as R shows them, which Python's own result does not record.
shown_rows <- function(test) {
  level <- attr(test$conf.int, "conf.level")
  rows <- list(replace(interval_row(attr(test, "interval"), level), "confidence_level", level))
  own <- tidy_row(python_of(test))
  if (!is.null(own[["statistic"]]) && own$measure != rows[[1]]$measure) rows <- c(list(own), rows)
  values()$tidy_frame(rows)
}

comparing <- function(python, given) {
  run <- given$run
  if (!is.null(attr(run, "interval"))) given$run <- shown_rows(run)
  if (is.array(run) || inherits(run, c("ftable", "pygmh_table"))) given$run <- pygmh_summarize_table(run)
  # Rows that were dropped from a result are not compared, so it goes as the data frame that it is.
  if (is.data.frame(run) && !identical(c(unclass(run)), attr(run, "shown"))) given$run <- as.data.frame(run)
  given$theirs <- their_results(given$theirs)
  found <- call_python(python, given)
  printed(list(ok = to_r(found$ok), table = r_frame(found$to_frame())), found)
}
