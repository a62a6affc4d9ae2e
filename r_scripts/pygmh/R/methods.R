# R's generics for tests, estimates, summaries and DIF results. Nothing here is estimated anew.

limits <- function(low, high, names, level, parm, side = "two.sided") {
  tails <- switch(side, less = c(0, level), greater = c(1 - level, 1), c(1 - level, 1 + level) / 2)
  percents <- paste(format(100 * tails, trim = TRUE, digits = 3), "%")
  matrix(c(low, high), ncol = 2, dimnames = list(names, percents))[parm, , drop = FALSE]
}

# A generic's `...` would swallow these, and give other numbers than those that were asked for.
refuse_conf_level <- function(...) {
  if ("conf.level" %in% ...names()) stop(pygmh_InputError("confint() takes `level`, not `conf.level`."))
}

refuse_exponentiate <- function(...) {
  if (isTRUE(list(...)[["exponentiate"]])) {
    stop(pygmh_InputError(
      "Leave `exponentiate` out. Ratios are not given as logarithms, and DIF results have the column odds_ratio."
    ))
  }
}

renamed <- function(frame, ...) {
  new <- c(...)
  is_renamed <- names(frame) %in% names(new)
  setNames(frame, replace(names(frame), is_renamed, new[names(frame)[is_renamed]]))
}

coef.pygmh_htest <- function(object, ...) {
  if (is.null(object[["estimate"]])) {
    stop(pygmh_InputError("This test has no estimate. summary() gives those that fit its table."))
  }
  object$estimate
}

confint.pygmh_htest <- function(object, parm = 1, level = attr(object$conf.int, "conf.level"), ...) {
  refuse_conf_level(...)
  name <- names(coef(object))
  recipe <- attr(object, "interval")
  row <- with_r_errors(interval_row(recipe, level))
  limits(with_na(row$low), with_na(row$high), name, level, parm, or_else(object$alternative, recipe$side))
}

# One row, in the columns that broom gives an htest, and with what the estimate compares.
as.data.frame.pygmh_htest <- function(x, ...) {
  x <- unclass(x)
  has_design <- length(x[["parameter"]]) > 1
  columns <- list(
    estimate = x[["estimate"]], statistic = x[["statistic"]], z = x[["z"]], p.value = x[["p.value"]],
    parameter = x[["parameter"]][1], design.df = if (has_design) x$parameter[2],
    conf.low = x[["conf.int"]][1], conf.high = x[["conf.int"]][2], method = x$method,
    alternative = x[["alternative"]], direction = or_else(x[["direction"]], NA_character_),
    note = if (length(x[["note"]])) paste(x$note, collapse = "; ") else NA_character_
  )
  list2DF(lapply(Filter(length, columns), unname))
}

tidy.pygmh_htest <- function(x, conf.level = NULL, ...) {
  refuse_exponentiate(...)
  if (!is.null(conf.level) && !is.null(x[["conf.int"]])) x$conf.int <- c(confint(x, level = conf.level))
  as.data.frame(x)
}

table_of <- function(test) new_table(python_of(test)$table)

# With the test's own scores and level, so that the summary repeats its numbers.
summary.pygmh_htest <- function(object, ...) {
  level <- attr(object[["conf.int"]], "conf.level")
  own <- c(attr(object, "scores"), conf.level = if (!identical(level, 0.95)) level)
  do.call(pygmh_summarize_table, c(list(quote(table_of(object))), utils::modifyList(as.list(own), list(...))))
}

plot.pygmh_htest <- function(x, ...) if (is.null(x[["estimate"]])) plot(table_of(x), ...) else pygmh_plot_forest(x, ...)

estimated_rows <- function(summary) {
  rows <- as.data.frame(summary)
  rows <- rows[!is.na(rows$confidence_level), ]
  # Several visits or arms repeat each measure.
  parts <- Filter(function(part) length(unique(part)) > 1, list(rows$by, rows$treatment))
  rows$name <- do.call(paste, c(parts, list(rows$measure, sep = ": ")))
  rows
}

coef.pygmh_summary <- function(object, ...) {
  rows <- estimated_rows(object)
  setNames(rows$estimate, rows$name)
}

confint.pygmh_summary <- function(object, parm = TRUE, level = NULL, ...) {
  refuse_conf_level(...)
  rows <- estimated_rows(object)
  made_at <- c(rows$confidence_level, 0.95)[1]
  if (!is.null(level) && !isTRUE(all.equal(level, made_at))) {
    stop(pygmh_InputError("These intervals are at ", made_at, ". Give `conf.level` to pygmh_summarize_table()."))
  }
  limits(rows$low, rows$high, rows$name, made_at, parm)
}

tidy.pygmh_summary <- function(x, conf.level = NULL, ...) {
  refuse_exponentiate(...)
  if (!is.null(conf.level)) confint(x, level = conf.level) # Refuses any level but the summary's own.
  renamed(
    as.data.frame(x), measure = "term", label = "method", df = "parameter", pvalue = "p.value",
    standard_error = "std.error", low = "conf.low", high = "conf.high", confidence_level = "conf.level"
  )
}

plot.pygmh_summary <- function(x, ...) {
  analyses <- python_of(x)$analyses
  if (length(analyses) > 1) stop(pygmh_InputError("This summary has several tables. Plot the estimate of one."))
  table <- new_table(analyses[[0]]$table)
  if (!is.finite(coef(x)["odds_ratio"])) return(plot(table, ...))
  plot(pygmh_common_odds_ratio(table, conf.level = estimated_rows(x)$confidence_level[1]), ...)
}

coef.pygmh_dif <- function(object, measure = c("delta", "smd"), ...) {
  require_results(object)
  names <- if (length(unique(object$focal)) > 1) paste(object$item, object$focal, sep = ": ") else object$item
  setNames(object[[match.arg(measure)]], names)
}

confint.pygmh_dif <- function(object, parm = TRUE, level = 0.95, measure = c("delta", "smd"), ...) {
  refuse_conf_level(...)
  measure <- match.arg(measure)
  estimate <- coef(object, measure)
  quantile <- to_r(with_r_errors(values()$interval_quantile(dif_result(object), level)))
  reach <- quantile * object[[paste0(measure, "_se")]]
  limits(estimate - reach, estimate + reach, names(estimate), level, parm)
}

tidy.pygmh_dif <- function(x, conf.level = 0.95, measure = c("delta", "smd"), ...) {
  refuse_exponentiate(...)
  measure <- match.arg(measure)
  interval <- unname(confint(x, level = conf.level, measure = measure))
  direction <- sprintf("%s of %s against %s: below 0, %s scores lower when matched", measure, x$focal, x$reference, x$focal)
  data.frame(
    term = x$item, reference = x$reference, focal = x$focal, estimate = x[[measure]],
    std.error = x[[paste0(measure, "_se")]], statistic = x$statistic, p.value = x$pvalue,
    conf.low = interval[, 1], conf.high = interval[, 2], dif_class = x$dif_class,
    direction = direction, note = x$note, caution = x$caution
  )
}

summary.pygmh_dif <- function(object, ...) {
  if (is.null(attr(object, "summary"))) return(NextMethod())
  printed(list(text = attr(object, "summary")), attr(object, "python"), attr(object, "summary"))
}

plot.pygmh_dif <- function(x, item = NULL, ...) {
  if (is.null(attr(x, "python"))) return(plot(as.data.frame(x), ...))
  if (is.null(item)) pygmh_plot_effects(x, ...) else pygmh_plot_item(x, item, ...)
}

plot.pygmh_power <- function(x, xlab = "People in the focal group", ylab = "Chance", ...) {
  labels <- c(power = "a significant test", flag = "class B or C", class_c = "class C")
  rates <- tapply(x$curve$rate, x$curve[c("n_focal", "measure")], identity)[, names(labels)]
  sizes <- as.numeric(rownames(rates))
  graphics::matplot(sizes, rates, "b", pch = 1:3, lty = 1:3, col = 1, ylim = 0:1, xlab = xlab, ylab = ylab, ...)
  graphics::legend("topleft", labels, pch = 1:3, lty = 1:3, bty = "n")
}
