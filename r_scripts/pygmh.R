# pygmh from R, through reticulate. It is one file, so that one call of source() is enough.
#
#   source("pygmh.R")
#   pygmh_mh_test(UCBAdmissions, exact = TRUE)
#   pygmh_gmh_test(HairEyeColor, "general")
#   pygmh_detect_dif(data[items], data$sex, reference = "male")
#
# Set RETICULATE_PYTHON to a Python that has pygmh. Each public name of pygmh and pygmh.simulation
# is pygmh_<name> here, and further arguments are pygmh's own. The manual's page on R has the rest.
# Run alone with Rscript, this file shows the first two calls.

pygmh_module <- function(name = "pygmh") {
  if (!requireNamespace("reticulate", quietly = TRUE)) {
    stop("This needs reticulate: run install.packages('reticulate').", call. = FALSE)
  }
  if (!reticulate::py_module_available("pygmh")) {
    stop("Python has no pygmh. Install it, and set RETICULATE_PYTHON to that Python.", call. = FALSE)
  }
  reticulate::import(name, convert = FALSE)
}

# The condition for bad input, which tryCatch(pygmh_InputError = ) catches.
pygmh_InputError <- function(...) errorCondition(paste0(...), class = "pygmh_InputError")

# From R to Python ---------------------------------------------------------------------------------

.pygmh_call <- function(python_function, arguments) {
  for (name in intersect(names(arguments), c("row_order", "column_order", "dif_items", "keys"))) {
    if (!is.null(arguments[[name]])) arguments[[name]] <- as.list(unname(arguments[[name]]))
  }
  # Elsewhere a vector's names are an accident, as those that which() and sapply() leave.
  maps <- c("row_scores", "column_scores", "key", "recode", "where")
  for (n in seq_along(arguments)) {
    value <- arguments[[n]]
    if (is.null(value) || !is.atomic(value) || is.matrix(value) || isTRUE(names(arguments)[n] %in% maps)) next
    # NA would reach Python as None, and so as "not given".
    if (length(value) == 1 && is.na(value)) {
      stop(pygmh_InputError("An argument is NA. Give it a value, or leave it out."))
    }
    arguments[[n]] <- unname(value)
  }
  tryCatch(
    do.call(python_function, lapply(arguments, .pygmh_value)),
    pygmh._base.errors.InputError = function(e) stop(pygmh_InputError(reticulate::py_last_error()$value))
  )
}

.pygmh_value <- function(x) {
  if (is.null(x) || is.function(x) || reticulate::is_py_object(x)) return(x)
  if (!is.null(attr(x, "python"))) return(attr(x, "python"))
  if (is.data.frame(x) || !is.null(colnames(x))) return(.pygmh_frame(as.data.frame(x)))
  if (is.matrix(x)) return(x)
  if (is.list(x) || length(x) != 1 || !is.null(names(x))) return(lapply(x, .pygmh_value))
  if (is.na(x)) return(NULL)
  if (is.object(x)) return(as.character(x))
  # R's 9999 is a double, and Python wants an integer for a count or a seed.
  if (is.double(x) && is.finite(x) && x == round(x)) pygmh_module("builtins")$int(x) else x
}

# A variable with a value for each person, which keeps its NA and the order of its levels.
.pygmh_column <- function(values) {
  if (is.numeric(values) || is.logical(values)) return(reticulate::np_array(as.double(values)))
  if (!is.factor(values)) values <- factor(values, ordered = !is.character(values))
  levels <- setdiff(levels(values), NA)
  codes <- reticulate::np_array(match(values, levels, nomatch = 0L) - 1L)
  pygmh_module("pygmh.r.values")$factor_from_codes(codes, as.list(levels), is.ordered(values))
}

.pygmh_is_vector <- function(column) is.atomic(column) && NCOL(column) == 1

.pygmh_frame <- function(data) {
  if (anyDuplicated(names(data))) stop(pygmh_InputError("Give each column its own name."))
  if (!all(vapply(data, .pygmh_is_vector, NA))) {
    stop(pygmh_InputError("Each column must be a vector, and not a list or a matrix."))
  }
  pygmh_module("pandas")$DataFrame(lapply(data, .pygmh_column))
}

# Data whose columns are chosen by name, so that a list column beside them does no harm.
.pygmh_data <- function(data) {
  if (!is.data.frame(data)) stop(pygmh_InputError("data must be a data frame."))
  .pygmh_frame(Filter(.pygmh_is_vector, data))
}

# What a variable is called: sex, data$sex and data[["sex"]] are all "sex".
.pygmh_name <- function(expression, otherwise) {
  is_column <- is.call(expression) && deparse1(expression[[1]]) %in% c("$", "[[")
  if (is_column && (expression[[1]] == "$" || is.character(expression[[3]]))) {
    return(as.character(expression[[3]]))
  }
  if (is.name(expression)) as.character(expression) else otherwise
}

# From Python to R ---------------------------------------------------------------------------------

.pygmh_r <- function(x) reticulate::py_to_r(x)
.pygmh_text <- function(x) .pygmh_r(pygmh_module("builtins")$repr(x))
.pygmh_na <- function(x) if (is.null(x)) NA_real_ else replace(x, is.na(x), NA)

.pygmh_data_frame <- function(frame) {
  if (is.null(frame) || inherits(frame, "python.builtin.NoneType")) return(NULL)
  vector <- function(column) {
    if (is.list(column)) column <- unlist(lapply(column, function(x) if (is.null(x)) NA else x))
    if (is.null(column)) character() else .pygmh_na(as.vector(column))
  }
  list2DF(lapply(.pygmh_r(pygmh_module("pygmh.r.values")$frame_parts(frame)), vector))
}

# A list or data frame that prints as pygmh's own text, until it is changed.
.pygmh_printed <- function(value, python, text = .pygmh_text(python), class = NULL) {
  class <- c(class, "pygmh_printed", oldClass(value))
  structure(value, python = python, text = text, shown = c(value), class = class)
}

print.pygmh_printed <- function(x, ...) {
  if (identical(c(unclass(x)), attr(x, "shown"))) {
    writeLines(attr(x, "text"))
  } else {
    print(if (is.data.frame(x)) as.data.frame(x) else c(unclass(x)), ...)
  }
  invisible(x)
}

# Tables -------------------------------------------------------------------------------------------

# R's tables spell a logical level "TRUE".
.pygmh_with_labels <- function(arguments) {
  spelt <- function(x) {
    if (is.list(x)) lapply(x, spelt) else if (is.logical(x)) setNames(as.character(x), names(x)) else x
  }
  roles <- c("event", "treatment", "control", "where", "row_order", "column_order")
  are_labels <- which(names(arguments) %in% roles)
  replace(arguments, are_labels, lapply(arguments[are_labels], spelt))
}

.pygmh_table <- function(python, levels = NULL) {
  .pygmh_printed(list(levels = levels), python, class = "pygmh_table")
}

as.table.pygmh_table <- function(x, ...) {
  table <- .pygmh_call(pygmh_module("pygmh.tables.build.any_form")$as_table, list(x, "as.table"))
  parts <- .pygmh_r(pygmh_module("pygmh.r.values")$table_parts(table))
  as.table(array(parts$counts, dim(parts$counts), setNames(parts$labels, parts$titles)))
}

.pygmh_counts <- function(x, ordered) {
  if (inherits(x, "ftable")) x <- as.table(x)
  if (!is.array(x) || !is.numeric(x)) {
    stop(pygmh_InputError(
      "x must be a table of counts, or a vector with y and perhaps z. For a data frame, use ",
      "pygmh_stratified_table, or as.matrix if it holds counts."
    ))
  }
  x <- provideDimnames(unclass(x), base = list(as.character(seq_len(max(dim(x))))))
  labels <- lapply(dimnames(x), function(levels) lapply(unname(levels), .pygmh_value))
  titles <- if (is.null(names(labels))) rep("", length(labels)) else names(labels)
  counts <- reticulate::r_to_py(array(as.double(x), dim(x)))
  parts <- list(counts, as.list(titles), unname(labels), as.list(rep_len(ordered, length(labels))))
  table <- .pygmh_call(pygmh_module("pygmh.r.values")$table_from_dimnames, parts)
  .pygmh_table(table, lapply(dimnames(x)[1:2], setdiff, NA))
}

# As mantelhaen.test crosses them, but people with an NA are counted as left out.
.pygmh_crossed <- function(variables, expressions, ordered) {
  if (!all(vapply(variables, .pygmh_is_vector, NA)) || length(unique(lengths(variables))) > 1) {
    stop(pygmh_InputError("Give either a table alone, or vectors x, y and z of one length."))
  }
  levelled <- function(x) if (is.logical(x)) factor(x, c(FALSE, TRUE)) else factor(x, exclude = c(NA, NaN))
  names <- unlist(Map(.pygmh_name, expressions, names(variables)))
  counts <- table(lapply(variables, levelled), dnn = names, useNA = "ifany")
  has_order <- vapply(variables, function(x) is.ordered(x) || inherits(x, c("Date", "POSIXct")), NA)
  .pygmh_counts(counts, ordered | has_order)
}

# Scores and contrasts follow the levels as R shows them, even where pygmh puts them in another order.
.pygmh_by_level <- function(arguments, levels) {
  for (side in 1:2) {
    for (kind in c("_scores", "_contrasts")) {
      name <- paste0(c("row", "column")[side], kind)
      if (!is.numeric(arguments[[name]])) next
      given <- rbind(arguments[[name]])
      if (is.null(colnames(given)) && ncol(given) == length(levels[[side]])) colnames(given) <- levels[[side]]
      arguments[[name]] <- if (kind == "_scores" && nrow(given) == 1) given[1, ] else given
    }
  }
  arguments
}

# What the calling function's x, y, z and ... stand for: a table, its name, and pygmh's arguments.
.pygmh_given <- function(arguments, caller = parent.frame()) {
  arguments <- .pygmh_with_labels(arguments)
  x <- caller$x
  variables <- Filter(Negate(is.null), list(x = x, y = caller$y, z = caller$z))
  expressions <- as.list(substitute(list(x = x, y = y, z = z), caller))[names(variables)]
  name <- paste(vapply(expressions, deparse1, ""), collapse = " and ")
  ordered <- isTRUE(arguments[["ordered"]])
  if (length(variables) > 1) {
    table <- .pygmh_crossed(variables, expressions, ordered)
  } else if (inherits(x, c("pygmh_table", "pygmh_tables"))) {
    if (ordered) stop(pygmh_InputError("This table is made already. Give its order where it is made."))
    table <- x
  } else {
    table <- .pygmh_counts(x, ordered)
  }
  directing <- intersect(names(arguments), c("event", "treatment", "control"))
  directed <- function(one) {
    if (!length(directing)) return(one)
    .pygmh_call(pygmh_module("pygmh.tables.build.direction")$directed, c(list(one), arguments[directing]))
  }
  arguments_left <- arguments
  arguments_left[c(directing, "ordered")] <- NULL
  is_several <- inherits(table, "pygmh_tables")
  list(
    table = if (is_several) lapply(table, directed) else directed(table),
    is_several = is_several, name = name,
    arguments = .pygmh_by_level(arguments_left, (if (is_several) table[[1]] else table)$levels)
  )
}

.pygmh_analyse <- function(name, given, ...) {
  if (given$is_several && name != "summarize_table") {
    stop(pygmh_InputError("These are several tables. Choose one with [[ ]], or use pygmh_summarize_table."))
  }
  .pygmh_call(pygmh_module()[[name]], c(list(given$table), given$arguments, list(...)))
}

pygmh_LabelledTable <- function(x, y = NULL, z = NULL, ..., ordered = FALSE, event = NULL,
                                treatment = NULL, control = NULL) {
  if (...length()) stop(pygmh_InputError("This takes only ordered, event, treatment and control."))
  given <- .pygmh_given(list(ordered = ordered, event = event, treatment = treatment, control = control))
  .pygmh_table(given$table)
}

.pygmh_stratified <- function(name, data, row, column, arguments) {
  if (!is.data.frame(data)) stop(pygmh_InputError("data must be a data frame."))
  if (!is.character(row) || !is.character(column) || length(c(row, column)) != 2) {
    stop(pygmh_InputError("row and column must each be the name of a column, in quotes."))
  }
  levels <- list(
    if (is.null(arguments[["row_order"]])) levels(data[[row]]),
    if (is.null(arguments[["column_order"]])) levels(data[[column]])
  )
  for (variable in intersect(c(row, column), names(data))) {
    values <- data[[variable]]
    # Of a factor's two levels the first stays first, as in xtabs. pygmh would sort them.
    if (is.factor(values) && nlevels(factor(values)) <= 2) data[[variable]] <- as.ordered(values)
  }
  data[] <- lapply(data, function(x) if (is.logical(x) && !is.matrix(x)) factor(x, c(FALSE, TRUE)) else x)
  arguments <- c(list(.pygmh_data(data), row, column), .pygmh_with_labels(arguments))
  list(python = .pygmh_call(pygmh_module()[[name]], arguments), levels = levels)
}

pygmh_stratified_table <- function(data, row, column, strata = NULL, ...) {
  made <- .pygmh_stratified("stratified_table", data, row, column, list(strata = strata, ...))
  .pygmh_table(made$python, made$levels)
}

pygmh_stratified_tables <- function(data, row, column, strata = NULL, ..., by) {
  made <- .pygmh_stratified("stratified_tables", data, row, column, list(strata = strata, by = by, ...))
  structure(lapply(.pygmh_r(made$python), .pygmh_table, made$levels), class = "pygmh_tables")
}

print.pygmh_tables <- function(x, ...) print(unclass(x), ...)

# Tests and estimates ------------------------------------------------------------------------------

.pygmh_side <- function(alternative) {
  sides <- c("two.sided", "less", "greater")
  side <- sides[pmatch(chartr("-", ".", alternative), sides)]
  if (length(side) != 1 || is.na(side)) {
    stop(pygmh_InputError('alternative must be "two.sided", "less" or "greater".'))
  }
  chartr(".", "-", side)
}

.pygmh_row <- function(result, conf.level = 0.95) .pygmh_r(.pygmh_call(result$tidy_row, list(conf.level)))

.pygmh_htest <- function(result, given, table = result$table) {
  account <- unlist(.pygmh_r(table$describe()))
  test <- list(method = .pygmh_row(result)$label, data.name = given$name, account = account)
  structure(test, python = result, class = c("pygmh_htest", "htest"))
}

.pygmh_noted <- function(test, row) {
  if (isTRUE(nzchar(row[["note"]]))) test$note <- union(test$note, row$note)
  test$direction <- c(row[["direction"]], test$direction)[1]
  test
}

.pygmh_with_statistic <- function(test, result, symbol = "Q") {
  row <- .pygmh_row(result)
  test$statistic <- setNames(.pygmh_na(row$statistic), symbol)
  if (symbol == "Q") test$parameter <- c(df = row$df)
  if (reticulate::py_has_attr(result, "design_df")) test$parameter["design df"] <- .pygmh_r(result$design_df)
  test$p.value <- .pygmh_na(row$pvalue)
  test$p.value.se <- row[["pvalue_se"]]
  if (!is.null(row[["nominal_pvalue"]])) test$nominal_pvalue <- .pygmh_na(row$nominal_pvalue)
  .pygmh_noted(test, row)
}

.pygmh_with_estimate <- function(test, row, name, conf.level) {
  test$estimate <- setNames(.pygmh_na(row$estimate), name)
  test$stderr <- row[["standard_error"]]
  test$conf.int <- structure(.pygmh_na(c(row$low, row$high)), conf.level = conf.level)
  .pygmh_noted(test, row)
}

# A one-sided 95% limit is a limit of the two-sided 90% interval. The other end is that of `range`.
.pygmh_with_interval <- function(test, row_at, name, range, side, conf.level) {
  if (side == "two-sided") return(.pygmh_with_estimate(test, row_at(conf.level), name, conf.level))
  if (!isTRUE(conf.level > 0.5 && conf.level < 1)) {
    stop(pygmh_InputError("A one-sided conf.level must lie between 0.5 and 1, such as 0.95."))
  }
  row <- row_at(2 * conf.level - 1)
  if (!is.na(row$estimate)) {
    if (side == "less") row$low <- range[1] else row$high <- range[2]
  }
  .pygmh_with_estimate(test, row, name, conf.level)
}

.pygmh_with_null <- function(test, value, side) {
  test$null.value <- setNames(value, names(test$estimate))
  test$alternative <- chartr("-", ".", side)
  test
}

print.pygmh_htest <- function(x, ...) {
  NextMethod()
  direction <- if (!anyNA(x$estimate)) sprintf("The estimate is %s.", x$direction)
  nominal <- if (anyNA(x$p.value) && !anyNA(x$nominal_pvalue)) {
    sprintf("The nominal p-value, which other programs print, is %.4g.", x$nominal_pvalue)
  }
  sentences <- c(direction, sprintf("Note: %s.", x$note), nominal, x$account)
  writeLines(c(strwrap(sentences, exdent = 2), ""))
  invisible(x)
}

# A wrapper that takes a hypothesis, which comes second after a table and fourth after vectors.
.pygmh_of_hypothesis <- function(name, present) {
  function(x, y = NULL, z = NULL, hypothesis = "general", ...) {
    if (missing(hypothesis) && is.character(y) && length(y) == 1) {
      hypothesis <- y
      y <- NULL
    }
    given <- .pygmh_given(list(...))
    present(.pygmh_analyse(name, given, hypothesis = hypothesis), given)
  }
}

.pygmh_of_table <- function(name, present) {
  function(x, y = NULL, z = NULL, ...) {
    given <- .pygmh_given(list(...))
    present(.pygmh_analyse(name, given), given)
  }
}

.pygmh_test <- function(result, given, symbol = "Q") {
  .pygmh_with_statistic(.pygmh_htest(result, given), result, symbol)
}

pygmh_gmh_test <- .pygmh_of_hypothesis("gmh_test", .pygmh_test)
pygmh_monte_carlo_test <- .pygmh_of_hypothesis("monte_carlo_test", .pygmh_test)
pygmh_breslow_day_test <- .pygmh_of_table("breslow_day_test", .pygmh_test)
pygmh_zelen_test <- .pygmh_of_table("zelen_test", function(...) .pygmh_test(..., symbol = "probability"))
pygmh_mantel_fleiss <- .pygmh_of_table("mantel_fleiss", function(result, given) .pygmh_r(result))

pygmh_explain <- .pygmh_of_hypothesis("explain", function(result, given) {
  worked <- list(text = .pygmh_text(result), latex = .pygmh_r(result$to_latex()))
  .pygmh_printed(worked, result, worked$text)
})

pygmh_mh_test <- function(x, y = NULL, z = NULL, alternative = "two.sided", correct = TRUE,
                          exact = FALSE, conf.level = 0.95, ...) {
  given <- .pygmh_given(list(...))
  if (!missing(correct)) {
    if (!is.null(given$arguments[["correction"]])) stop(pygmh_InputError("Give correct or correction, not both."))
    given$arguments$correction <- correct
  }
  side <- .pygmh_side(alternative)
  result <- .pygmh_analyse("mh_test", given, alternative = side, exact = exact)
  test <- .pygmh_test(result, given, if (exact) "S" else "Q")
  if (exact) {
    test <- .pygmh_with_estimate(test, .pygmh_row(result, conf.level), "common odds ratio", conf.level)
  } else {
    estimate <- pygmh_module()$common_odds_ratio(result$table)
    row_at <- function(level) .pygmh_row(estimate, level)
    test <- .pygmh_with_interval(test, row_at, "common odds ratio", c(0, Inf), side, conf.level)
  }
  .pygmh_with_null(test, 1, side)
}

.pygmh_estimate <- function(result, given, range, side, conf.level, interval = "wald") {
  row_at <- function(level) {
    if (identical(interval, "wald")) return(.pygmh_row(result, level))
    .pygmh_r(.pygmh_call(result$interval_row, list(interval, level)))
  }
  test <- .pygmh_htest(result, given)
  name <- tolower(sub(",.*", "", test$method))
  test <- .pygmh_with_interval(test, row_at, name, range, side, conf.level)
  test$method <- row_at(conf.level)$label
  test$by_stratum <- .pygmh_data_frame(result$by_stratum(conf.level))
  test
}

.pygmh_estimator <- function(name, range) {
  function(x, y = NULL, z = NULL, ..., alternative = "two.sided", conf.level = 0.95) {
    given <- .pygmh_given(list(...))
    .pygmh_estimate(.pygmh_analyse(name, given), given, range, .pygmh_side(alternative), conf.level)
  }
}

pygmh_common_odds_ratio <- .pygmh_estimator("common_odds_ratio", c(0, Inf))
pygmh_common_risk_ratio <- .pygmh_estimator("common_risk_ratio", c(0, Inf))
pygmh_cumulative_odds_ratio <- .pygmh_estimator("cumulative_odds_ratio", c(0, Inf))
pygmh_mann_whitney_probability <- .pygmh_estimator("mann_whitney_probability", c(0, 1))

# With a margin, the default interval is the one that agrees with the test.
pygmh_common_risk_difference <- function(x, y = NULL, z = NULL, ..., method = "mh", interval = NULL,
                                         margin = NULL, alternative = "two.sided", conf.level = 0.95) {
  given <- .pygmh_given(list(...))
  side <- .pygmh_side(alternative)
  result <- .pygmh_analyse("common_risk_difference", given, method = method)
  against <- if (!is.null(margin)) .pygmh_call(result$test, list(margin, alternative = side))
  if (is.null(interval)) interval <- if (is.null(margin) || method != "mh") "wald" else "mn"
  test <- .pygmh_estimate(result, given, c(-1, 1), side, conf.level, interval)
  if (is.null(margin)) return(test)
  test$method <- paste0(test$method, "; ", .pygmh_row(against)$label)
  .pygmh_with_null(.pygmh_with_statistic(test, against, "z"), margin, side)
}

pygmh_summarize_table <- function(x, y = NULL, z = NULL, ..., alternative = NULL, conf.level = NULL) {
  given <- .pygmh_given(list(...))
  if (!is.null(alternative)) given$arguments$alternative <- .pygmh_side(alternative)
  if (!is.null(conf.level)) given$arguments <- c(given$arguments, confidence_level = conf.level)
  summary <- .pygmh_analyse("summarize_table", given)
  rows <- structure(.pygmh_data_frame(summary$to_frame()), by_stratum = .pygmh_data_frame(summary$by_stratum))
  .pygmh_printed(rows, summary)
}

# DIF ----------------------------------------------------------------------------------------------

.pygmh_is_long <- function(x) inherits(x, "pygmh.dif.input.long.LongResponses")

pygmh_long_responses <- function(data, person, item, score) {
  .pygmh_call(pygmh_module()$long_responses, list(.pygmh_data(data), person, item, score))
}

# Each role is the name of a column of `data`, or a vector with a value for each person.
pygmh_SamplingDesign <- function(data = NULL, ...) {
  arguments <- list(...)
  roles <- intersect(names(arguments), c("weight", "zone", "half", "psu", "design_strata"))
  if (.pygmh_is_long(data)) {
    names <- unique(unlist(arguments[c(roles, "replicates")], use.names = FALSE))
    columns <- lapply(names, function(name) .pygmh_call(data$per_person, list(name)))
    data <- pygmh_module("pandas")$concat(columns, axis = 1L)
  } else if (!is.null(data)) {
    data <- .pygmh_data(data)
  }
  for (role in roles) {
    if (length(arguments[[role]]) > 1) arguments[[role]] <- .pygmh_column(arguments[[role]])
  }
  .pygmh_call(pygmh_module()$SamplingDesign, c(list(data), arguments))
}

.pygmh_responses <- function(x) if (.pygmh_is_long(x)) x else .pygmh_frame(as.data.frame(x))

# A list with the data frames items and values, the reliability, and the findings as text.
pygmh_inspect_items <- function(responses, ..., match = NULL) {
  if (!is.null(match)) {
    match <- if (.pygmh_is_long(responses)) .pygmh_call(responses$per_person, list(match)) else .pygmh_column(match)
  }
  pygmh_Inspection(.pygmh_call(pygmh_module()$inspect_items, list(.pygmh_responses(responses), match = match, ...)))
}

pygmh_Inspection <- function(inspection) {
  python <- .pygmh_value(inspection)
  findings <- reticulate::iterate(python$findings, function(x) reticulate::py_str(x))
  parts <- list(items = .pygmh_data_frame(python$items), values = .pygmh_data_frame(python$values))
  .pygmh_printed(c(parts, list(reliability = .pygmh_r(python$reliability), findings = as.character(findings))), python)
}

# A data frame with a row for each item and focal group. Who was left out, and whether
# purification converged, is shown as a message and kept in the attribute "summary".
pygmh_detect_dif <- function(responses, group, reference, ..., match = NULL, by = NULL) {
  variable <- function(values, expression, role) {
    if (is.null(values)) return(NULL)
    if (.pygmh_is_long(responses)) return(.pygmh_call(responses$per_person, list(values)))
    if (!.pygmh_is_vector(values)) stop(pygmh_InputError(role, " must be a vector, such as data$", role, "."))
    pygmh_module("pandas")$Series(.pygmh_column(values), name = .pygmh_name(expression, role))
  }
  result <- .pygmh_call(pygmh_module()$detect_dif, list(
    .pygmh_responses(responses),
    variable(group, substitute(group), "group"),
    reference = reference, match = variable(match, substitute(match), "match"),
    by = variable(by, substitute(by), "by"), ...
  ))
  summary <- .pygmh_r(result$summary())
  message(summary)
  structure(.pygmh_data_frame(result$table), summary = summary, python = result)
}

.pygmh_dif_result <- function(results) {
  if (!inherits(attr(results, "python"), "pygmh.dif.result.DifResult")) {
    stop(pygmh_InputError("This needs the whole data frame that pygmh_detect_dif returned."))
  }
  attr(results, "python")
}

pygmh_DifResult <- function(results) {
  result <- .pygmh_dif_result(results)
  names <- c("table", "omnibus", "history", "left_out", "people_left_out")
  parts <- sapply(names, function(name) .pygmh_data_frame(result[[name]]), simplify = FALSE)
  # Long data name their people. Otherwise Python has numbered the rows, from 0.
  people <- .pygmh_data_frame(result$people_left_out$index$to_frame())[[1]]
  is_numbered <- inherits(result$`_index`, c("pandas.RangeIndex", "pandas.core.indexes.range.RangeIndex"))
  parts$people_left_out$person <- if (is_numbered) people + 1L else people
  .pygmh_printed(c(parts, converged = .pygmh_r(result$converged)), result)
}

pygmh_item_table <- function(results, item, focal = NULL) {
  .pygmh_table(.pygmh_call(.pygmh_dif_result(results)$item_table, list(item, focal)))
}

# A wrapper that draws on the current device, or saves to a file such as "Q4.pdf".
.pygmh_plot <- function(name) {
  function(results, ..., file = NULL) {
    figure <- .pygmh_call(pygmh_module()[[name]], list(.pygmh_dif_result(results), ...))
    if (is.null(file)) {
      grid::grid.newpage()
      grid::grid.raster(.pygmh_r(pygmh_module("pygmh.r.values")$pixels(figure)))
    } else {
      figure$savefig(path.expand(file))
    }
    invisible(figure)
  }
}

pygmh_plot_item <- .pygmh_plot("plot_item")
pygmh_plot_effects <- .pygmh_plot("plot_effects")
pygmh_plot_score_distributions <- .pygmh_plot("plot_score_distributions")

# Runs ---------------------------------------------------------------------------------------------

.pygmh_files <- function(data) {
  if (is.null(data)) return(NULL)
  if (!is.character(data)) stop(pygmh_InputError("data must name the file that the data were read from."))
  path.expand(data)
}

pygmh_write_run <- function(results, out, ..., data = NULL) {
  arguments <- list(.pygmh_dif_result(results), path.expand(out), data = .pygmh_files(data), ...)
  .pygmh_call(pygmh_module()$write_run, arguments)
  invisible(out)
}

pygmh_run_plan <- function(plan, out, ...) {
  run <- .pygmh_call(pygmh_module()$run_plan, list(path.expand(plan), path.expand(out), ...))
  sheets <- run$sheets()
  names <- unlist(.pygmh_r(pygmh_module("builtins")$list(sheets)))
  setNames(lapply(names, function(name) .pygmh_data_frame(sheets$get(name))), chartr(" ", "_", tolower(names)))
}

pygmh_verify_run <- function(folder, ..., data = character()) {
  found <- .pygmh_call(pygmh_module()$verify_run, list(path.expand(folder), data = .pygmh_files(data), ...))
  sentences <- function(x) as.character(unlist(.pygmh_r(x)))
  verdict <- list(ok = .pygmh_r(found$ok), problems = sentences(found$problems))
  .pygmh_printed(c(verdict, list(not_checked = sentences(found$not_checked))), found)
}

# Simulation ---------------------------------------------------------------------------------------

.pygmh_schema <- function(name, values) {
  .pygmh_call(pygmh_module("pygmh.simulation")[[name]]$checked, list(if (length(values)) values else reticulate::dict()))
}

# In a design, anchor and dif_items are lists even when they hold one item.
.pygmh_design_keys <- function(values) {
  lists <- intersect(names(values), c("anchor", "dif_items"))
  replace(values, lists, lapply(values[lists], function(items) as.list(unname(items))))
}

pygmh_Item <- function(...) .pygmh_schema("Item", list(...))
pygmh_Shape <- function(...) .pygmh_schema("Shape", list(...))
pygmh_Design <- function(...) .pygmh_schema("Design", .pygmh_design_keys(list(...)))

# From a list of pygmh_Item, or a number of random items of one model.
pygmh_ItemBank <- function(items, model = "rasch", seed = 0) {
  bank <- pygmh_module("pygmh.simulation")$ItemBank
  if (is.numeric(items)) {
    generator <- .pygmh_call(pygmh_module("numpy.random")$default_rng, list(seed))
    return(.pygmh_call(bank$random, list(items, model, generator)))
  }
  if (!missing(model) || !missing(seed)) stop(pygmh_InputError("model and seed are for a number of random items."))
  .pygmh_call(bank$of, list(items))
}

# dif_items counts from 1, as R and a design do. Python's simulate_test counts from 0.
pygmh_simulate_test <- function(items, ..., dif_items = integer()) {
  count <- length(items)
  if (!all(dif_items %in% seq_len(count))) {
    stop(pygmh_InputError("dif_items must be positions among the items, from 1 to ", count, "."))
  }
  arguments <- list(items, ..., dif_items = dif_items - 1)
  simulated <- .pygmh_call(pygmh_module("pygmh.simulation")$simulate_test, arguments)
  list(responses = .pygmh_data_frame(simulated[[0]]), group = .pygmh_data_frame(simulated[[1]]$to_frame())[[1]])
}

pygmh_read_design <- function(study, ...) {
  .pygmh_call(pygmh_module()$read_design, c(list(path.expand(study)), .pygmh_design_keys(list(...))))
}

pygmh_run_study <- function(...) .pygmh_data_frame(.pygmh_call(pygmh_module()$run_study, list(...)))

pygmh_power_analysis <- function(...) {
  result <- .pygmh_call(pygmh_module()$power_analysis, list(...))
  answer <- list(
    n_focal = .pygmh_na(.pygmh_r(result$n_focal)),
    interval = unlist(lapply(.pygmh_r(result$interval), function(limit) if (is.null(limit)) Inf else limit)),
    curve = .pygmh_data_frame(result$curve), fitted = .pygmh_data_frame(result$fitted)
  )
  .pygmh_printed(answer, result, .pygmh_r(pygmh_module("pygmh.report.study.power")$power_text(result)))
}

if (sys.nframe() == 0L) {
  print(pygmh_mh_test(UCBAdmissions, exact = TRUE))
  print(pygmh_gmh_test(HairEyeColor, "general"))
}
