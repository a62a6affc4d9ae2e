# A stratified table, from each of the ways in which R users hold one.

# R's tables spell a logical level "TRUE".
with_labels <- function(given) {
  spelt <- function(x) {
    if (is.list(x)) lapply(x, spelt) else if (is.logical(x)) setNames(as.character(x), names(x)) else x
  }
  are_labels <- names(given) %in% c("event", "treatment", "control", "where", "row_order", "column_order")
  replace(given, are_labels, lapply(given[are_labels], spelt))
}

# `levels` are those of the rows, columns and strata, in the order that R shows.
new_table <- function(python, levels = NULL) printed(list(levels = levels), python, class = "pygmh_table")

table_from_counts <- function(x, ordered) {
  if (inherits(x, "ftable")) x <- as.table(x)
  if (!is.array(x) || !is.numeric(x)) {
    stop(pygmh_InputError(
      "x must be a table of counts, a formula, or a vector with y and perhaps z. For a data frame, give ",
      "a formula and data, or use pygmh_stratified_table, or as.matrix if it holds counts."
    ))
  }
  x <- provideDimnames(unclass(x), base = list(as.character(seq_len(max(dim(x))))))
  labels <- lapply(dimnames(x), function(levels) lapply(unname(levels), to_python))
  counts <- reticulate::r_to_py(array(as.double(x), dim(x)))
  parts <- list(counts, as.list(names_of(labels)), unname(labels), as.list(rep_len(ordered, length(labels))))
  levels <- lapply(dimnames(x), setdiff, NA)
  new_table(call_python(values()$table_from_dimnames, parts), if (length(levels) > 3) levels[1:2] else levels)
}

as_factor <- function(x) if (is.logical(x)) factor(x, c(FALSE, TRUE)) else factor(x, exclude = c(NA, NaN))

# As mantelhaen.test crosses them, but people with an NA are counted as left out.
table_from_vectors <- function(variables, expressions, ordered) {
  if (!all(vapply(variables, is_vector, NA)) || length(unique(lengths(variables))) > 1) {
    stop(pygmh_InputError("Give either a table alone, or vectors x, y and z of one length."))
  }
  names <- unlist(Map(variable_name, expressions, names(variables)))
  # A step of a scale that nobody chose keeps its place in the scores, as it does in xtabs().
  is_scale <- function(x) is.factor(x) && (ordered || is.ordered(x)) && nlevels(factor(x)) > 2
  counts <- table(lapply(variables, function(x) if (is_scale(x)) x else as_factor(x)), dnn = names, useNA = "ifany")
  has_order <- vapply(variables, function(x) is.ordered(x) || inherits(x, c("Date", "POSIXct")), NA)
  table_from_counts(counts, ordered | has_order)
}

split_at <- function(expression, operators) {
  is_split <- is.call(expression) && deparse1(expression[[1]]) %in% c(operators, "(")
  if (is_split) do.call(c, lapply(as.list(expression)[-1], split_at, operators)) else list(expression)
}

# The row, the column and then any strata, as xtabs() orders them.
formula_terms <- function(formula) {
  sides <- split_at(formula[[length(formula)]], "|")
  terms <- split_at(sides[[1]], "+")
  is_right <- if (length(sides) == 1) length(terms) >= 2 else length(sides) == 2 && length(terms) == 2
  if (length(sides) == 2) terms <- c(terms, split_at(sides[[2]], c("+", "*", ":", "/", "%in%")))
  # What is left is evaluated, and on numeric codes a formula's operator would do arithmetic.
  operators <- c("*", ":", "-", "/", "^", "%in%", "|")
  is_operation <- vapply(terms, function(x) is.call(x) && deparse1(x[[1]]) %in% operators, NA)
  if (!is_right || any(is_operation)) {
    stop(pygmh_InputError(
      "Write the formula as ~ row + column | strata, or with counts as Freq ~ row + column | strata. ",
      "Join several strata with +, and put any arithmetic inside I()."
    ))
  }
  terms
}

table_from_formula <- function(formula, data, ordered) {
  terms <- formula_terms(formula)
  count <- if (length(formula) == 3) formula[[2]]
  if (inherits(data, c("table", "ftable")) || (is.array(data) && !is.null(names(dimnames(data))))) {
    data <- as.data.frame(as.table(data))
    count <- or_else(count, quote(Freq))
  }
  if (!is.null(data) && !is.list(data)) stop(pygmh_InputError("data must be a data frame or a table."))
  if (is.null(count) && "Freq" %in% setdiff(names(data), all.vars(formula))) {
    stop(pygmh_InputError(
      "data has a column Freq. If it holds counts, write Freq", deparse1(formula), ". If each row is ",
      "one person, drop that column."
    ))
  }
  expressions <- c(terms, count)
  variables <- lapply(expressions, function(term) {
    tryCatch(eval(term, data, environment(formula)), error = function(e) {
      stop(pygmh_InputError("The formula's ", deparse1(term), " cannot be used: ", conditionMessage(e), "."))
    })
  })
  names(variables) <- vapply(expressions, deparse1, "")
  if (!all(vapply(variables, is_vector, NA)) || length(unique(lengths(variables))) > 1 || anyDuplicated(names(variables))) {
    stop(pygmh_InputError("The formula must name different columns of data, or vectors of one length."))
  }
  for (n in seq_along(terms)) {
    if (is.character(variables[[n]])) variables[[n]] <- factor(variables[[n]])
    if (ordered && is.factor(variables[[n]])) variables[[n]] <- as.ordered(variables[[n]])
  }
  names <- names(variables)[seq_along(terms)]
  given <- list(data = list2DF(variables), row = names[1], column = names[2], strata = names[-(1:2)])
  given$weight <- if (!is.null(count)) deparse1(count)
  counting(pygmh_module()$stratified_table, given)
}

# The handler of pygmh_stratified_table() and pygmh_stratified_tables().
counting <- function(python, given) {
  data <- given$data
  if (!is.data.frame(data)) stop(pygmh_InputError("data must be a data frame."))
  sides <- c(given[["row"]], given[["column"]])
  if (!is.character(given[["row"]]) || !is.character(given[["column"]]) || length(sides) != 2) {
    stop(pygmh_InputError("row and column must each be the name of a column, in quotes."))
  }
  levels <- list(
    if (is.null(given[["row_order"]])) levels(data[[sides[1]]]),
    if (is.null(given[["column_order"]])) levels(data[[sides[2]]]),
    if (length(given[["strata"]]) == 1) levels(data[[given$strata]])
  )
  for (variable in intersect(sides, names(data))) {
    column <- data[[variable]]
    # Of a factor's two levels the first stays first, as in xtabs. pygmh would sort them.
    if (is.factor(column) && nlevels(factor(column)) <= 2) data[[variable]] <- as.ordered(column)
  }
  data[] <- lapply(data, function(x) if (is.logical(x) && !is.matrix(x)) as_factor(x) else x)
  given$data <- python_data(data)
  made <- call_python(python, with_labels(given))
  if (is_a(made, pygmh_module()$LabelledTable)) return(new_table(made, levels))
  names <- unlist(to_r(pygmh_module("builtins")$list(made)))
  structure(sapply(names, function(name) new_table(made$get(name), levels), simplify = FALSE), class = "pygmh_tables")
}

# Scores and contrasts follow the levels as R shows them, even where pygmh puts them in another order.
by_level <- function(given, levels) {
  for (side in seq_along(levels)) {
    for (kind in c("_scores", "_contrasts")) {
      name <- paste0(c("row", "column", "stratum")[side], kind)
      if (!is.numeric(given[[name]])) next
      numbers <- rbind(given[[name]])
      if (is.null(colnames(numbers)) && ncol(numbers) == length(levels[[side]])) colnames(numbers) <- levels[[side]]
      given[[name]] <- if (kind == "_scores" && nrow(numbers) == 1) numbers[1, ] else numbers
    }
  }
  given
}

# After a table or a formula, what stands in the place of y or z is the data or the hypothesis.
with_roles <- function(given, known, called) {
  expressions <- attr(given, "expressions")
  for (place in intersect(c("y", "z"), names(given))) {
    value <- given[[place]]
    role <- if (is.character(value) && length(value) == 1) "hypothesis" else if (inherits(given$x, "formula")) "data"
    if (is.null(role) || role %in% names(given)) next
    if (!role %in% known) stop(pygmh_InputError(called, "() takes no ", role, ". Give other arguments by name."))
    names(given)[names(given) == place] <- names(expressions)[names(expressions) == place] <- role
  }
  structure(given, expressions = expressions)
}

# What x, y, z and the like stand for: a table, its name, and the arguments that remain.
given_table <- function(given) {
  expressions <- attr(given, "expressions")
  given <- with_labels(given)
  x <- given$x
  places <- intersect(c("x", "y", "z"), names(given))
  name <- paste(vapply(expressions[places], deparse1, ""), collapse = " and ")
  ordered <- isTRUE(given[["ordered"]])
  if (inherits(x, "formula") && length(places) == 1) {
    table <- table_from_formula(x, given[["data"]], ordered)
    name <- paste(c(deparse1(x), if (is.name(expressions[["data"]])) deparse1(expressions$data)), collapse = " in ")
  } else if (!is.null(given[["data"]])) {
    stop(pygmh_InputError("data goes with a formula alone, such as ~ row + column | strata."))
  } else if (length(places) > 1) {
    table <- table_from_vectors(given[places], expressions[places], ordered)
  } else if (inherits(x, c("pygmh_table", "pygmh_tables"))) {
    if (ordered) {
      stop(pygmh_InputError(
        "This table is made already. Give `row_order` or `column_order` to pygmh_stratified_table(), ",
        "or `ordered = TRUE` to pygmh_LabelledTable()."
      ))
    }
    table <- x
  } else {
    table <- table_from_counts(x, ordered)
  }
  directing <- intersect(names(given), c("event", "treatment", "control"))
  directed <- function(one) call_python(values()$directed, c(list(one), given[directing]))
  is_several <- inherits(table, "pygmh_tables")
  levels <- (if (is_several) table[[1]] else table)$levels
  list(
    python = if (is_several) lapply(table, directed) else directed(table),
    is_several = is_several, name = name, levels = levels, is_directed = length(directing) > 0,
    arguments = by_level(without(given, places, directing, "data", "ordered"), levels)
  )
}

one_table <- function(given) {
  table <- given_table(given)
  if (table$is_several) {
    stop(pygmh_InputError("These are several tables. Choose one with [[ ]], or use pygmh_summarize_table."))
  }
  table
}

labelling <- function(python, given) {
  table <- one_table(given)
  new_table(table$python, if (!table$is_directed) table$levels)
}

as.table.pygmh_table <- function(x, ...) {
  parts <- to_r(with_r_errors(values()$table_parts(values()$as_table(python_of(x), "as.table"))))
  as.table(array(parts$counts, dim(parts$counts), setNames(parts$labels, parts$titles)))
}

as.data.frame.pygmh_table <- function(x, ...) as.data.frame(as.table(x), ...)

summary.pygmh_table <- function(object, ...) pygmh_summarize_table(object, ...)

summary.pygmh_tables <- summary.pygmh_table

plot.pygmh_table <- function(x, main = "", ...) graphics::mosaicplot(aperm(as.table(x), c(3, 1, 2)), main = main, ...)

print.pygmh_tables <- function(x, ...) print(unclass(x), ...)

# Each role is the name of a column of `data`, or a vector with a value for each person.
designing <- function(python, given) {
  roles <- intersect(names(given), c("weight", "zone", "half", "psu", "design_strata"))
  data <- given[["data"]]
  if (is_long(data)) {
    names <- unique(unlist(given[c(roles, "replicates")], use.names = FALSE))
    given$data <- pygmh_module("pandas")$concat(lapply(names, per_person, responses = data), axis = 1L)
  } else if (!is.null(data)) {
    given$data <- python_data(data)
  }
  for (role in roles) {
    if (length(given[[role]]) > 1) given[[role]] <- python_column(given[[role]])
  }
  kept(call_python(python, given))
}
