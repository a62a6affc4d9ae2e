# pygmh from R, through reticulate.
#
#   source("pygmh.R")
#   pygmh_mh_test(UCBAdmissions, exact = TRUE)
#   pygmh_gmh_test(HairEyeColor, "general")
#   pygmh_detect_dif(data[items], data$sex, reference = "male")
#
# Set RETICULATE_PYTHON to a Python that has pygmh. Further arguments are pygmh's own.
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

# A vector as plain lists, which keep NA and the order of levels on the way to Python.
pygmh_column <- function(values) {
  if (is.numeric(values) || is.logical(values)) {
    return(reticulate::np_array(as.double(values)))
  }
  values <- factor(values, exclude = NA)
  codes <- as.integer(values) - 1L
  codes[is.na(codes)] <- -1L
  from_codes <- pygmh_module("pandas")$Categorical$from_codes
  from_codes(reticulate::np_array(codes), as.list(levels(values)))
}

pygmh_table <- function(x, ordered) {
  x <- as.table(provideDimnames(unclass(x), base = list(as.character(seq_len(max(dim(x)))))))
  labels <- lapply(dimnames(x), function(levels) lapply(levels, function(l) if (!is.na(l)) l))
  titles <- if (is.null(names(labels))) rep("", length(labels)) else names(labels)
  from_dimnames <- pygmh_module("pygmh.r.convert")$table_from_dimnames
  from_dimnames(array(as.double(x), dim(x)), as.list(titles), unname(labels), ordered)
}

pygmh_htest <- function(result, name, estimate = NULL, conf.level = 0.95) {
  row <- reticulate::py_to_r(result$tidy_row(conf.level))
  test <- list(
    statistic = c(Q = row$statistic), parameter = c(df = row$df), p.value = row$pvalue,
    method = paste0(row$label, if (nzchar(row$note)) paste0(" (", row$note, ")")), data.name = name
  )
  if (row$measure == "exact") names(test$statistic) <- "S"
  if (!is.null(estimate)) {
    interval <- unlist(reticulate::py_to_r(estimate$confidence_interval(conf.level)))
    test$conf.int <- structure(interval, conf.level = conf.level)
    test$estimate <- c("common odds ratio" = reticulate::py_to_r(estimate$estimate))
  }
  structure(test, class = "htest")
}

# `ordered = TRUE` says that the order of the table's text labels is meant, so they may be scored.
pygmh_gmh_test <- function(x, hypothesis = "general", ..., ordered = FALSE) {
  result <- pygmh_module()$gmh_test(pygmh_table(x, ordered), hypothesis, ...)
  pygmh_htest(result, deparse1(substitute(x)))
}

pygmh_mh_test <- function(x, ..., exact = FALSE, conf.level = 0.95) {
  table <- pygmh_table(x, FALSE)
  result <- pygmh_module()$mh_test(table, ..., exact = exact)
  estimate <- if (exact) result else pygmh_module()$common_odds_ratio(table)
  pygmh_htest(result, deparse1(substitute(x)), estimate, conf.level)
}

pygmh_breslow_day_test <- function(x, ...) {
  pygmh_htest(pygmh_module()$breslow_day_test(pygmh_table(x, FALSE), ...), deparse1(substitute(x)))
}

# A data frame with a row for each item and focal group. Who was left out, and whether
# purification converged, is shown as a message and kept in the attribute "summary".
pygmh_detect_dif <- function(responses, group, reference, ..., key = NULL, match = NULL, by = NULL) {
  responses <- as.data.frame(responses)
  if (anyDuplicated(names(responses))) stop("Give each item its own name.", call. = FALSE)
  optional <- function(values) if (!is.null(values)) pygmh_column(values)
  result <- pygmh_module()$detect_dif(
    lapply(responses, pygmh_column), pygmh_column(group),
    reference = if (is.factor(reference)) as.character(reference) else reference,
    key = if (!is.null(key)) as.list(key), match = optional(match), by = optional(by), ...
  )
  columns <- reticulate::py_to_r(result$table$to_dict("list"))
  summary <- reticulate::py_to_r(result$summary())
  message(summary)
  structure(data.frame(lapply(columns, unlist)), summary = summary)
}

if (sys.nframe() == 0L) {
  print(pygmh_mh_test(UCBAdmissions, exact = TRUE))
  print(pygmh_gmh_test(HairEyeColor, "general"))
}
