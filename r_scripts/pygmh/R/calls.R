# The way of every call: its arguments are collected, a handler runs, and errors become R's.

pygmh_InputError <- function(...) errorCondition(paste0(...), class = "pygmh_InputError")

# The body of each function in exports.R. `handler` gets the Python function and the arguments that
# were given, since pygmh tells a default from the same value chosen on purpose.
run <- function(name, handler, module = "pygmh") {
  frame <- parent.frame()
  known <- as.list(formals(sys.function(sys.parent())))
  known$... <- NULL
  called <- paste0("pygmh_", name)
  refuse_unknown(eval(quote(substitute(list(...))), frame)[-1], names(known), called)
  is_given <- vapply(names(known), function(x) !eval(call("missing", as.name(x)), frame), NA)
  if (length(absent <- names(known)[!is_given & vapply(known, is.name, NA)])) {
    stop(pygmh_InputError(called, "() needs the argument `", absent[1], "`."))
  }
  given <- sapply(names(known)[is_given], get, envir = frame, simplify = FALSE)
  given <- given[!(vapply(given, is.null, NA) & vapply(known[is_given], is.null, NA))]
  for (argument in names(given)) check_argument(argument, given[[argument]], known[argument])
  attr(given, "expressions") <- sapply(names(given), function(x) eval(call("substitute", as.name(x)), frame), simplify = FALSE)
  if ("z" %in% names(known)) given <- with_roles(given, names(known), called)
  python <- pygmh_module(module)[[name]]
  session$is_ordered_by_r <- "ordered" %in% names(known) && !inherits(given$x, c("pygmh_table", "pygmh_tables"))
  on.exit(session$is_ordered_by_r <- FALSE)
  with_r_errors(handler(python, given), names(known))
}

# Python would take NA for "not given", and any text, such as "no", for TRUE.
check_argument <- function(name, value, default) {
  if (is.atomic(value) && length(value) == 1 && is.na(value)) {
    stop(pygmh_InputError("`", name, "` is NA. Give it a value, or leave it out."))
  }
  if (is.logical(default[[1]]) && !isTRUE(value) && !isFALSE(value)) {
    stop(pygmh_InputError("`", name, "` must be TRUE or FALSE."))
  }
}

refuse_unknown <- function(extra, known, called) {
  if (!length(extra)) return()
  unknown <- setdiff(names(extra), "")[1]
  help <- paste0("See ?", called, ".")
  if (!isTRUE(nzchar(unknown, keepNA = TRUE))) {
    stop(pygmh_InputError(called, "() needs a name for the argument ", strtrim(deparse1(extra[[1]]), 40), ". ", help))
  }
  # Leaving letters out costs little, so that cscores is near to column_scores.
  distance <- utils::adist(unknown, known, list(insertions = 1, deletions = 5, substitutions = 5), ignore.case = TRUE)[1, ]
  distance[startsWith(unknown, paste0(known, "."))] <- 0
  nearest <- known[order(distance)][sort(distance) <= min(2.5 * nchar(unknown), min(distance) + 8)]
  hint <- if (unknown %in% names(formals(pygmh_stratified_table))) {
    advise_stratified_table(unknown, known)
  }
  if (!length(hint) && length(nearest)) hint <- paste0("Did you mean ", quoted(utils::head(nearest, 2), " or "), "?")
  stop(pygmh_InputError(paste(c(paste0(called, "() has no argument `", unknown, "`."), hint, help), collapse = " ")))
}

quoted <- function(names, separator) paste0("`", names, "`", collapse = separator)

# Some advice about a table is for the function that counts it from rows of data.
advise_stratified_table <- function(named, known) {
  elsewhere <- setdiff(intersect(named, names(formals(pygmh_stratified_table))), known)
  if (length(elsewhere) && "z" %in% known) {
    paste0("Give ", quoted(elsewhere, " or "), " to pygmh_stratified_table(), and pass on its table.")
  }
}

with_r_errors <- function(code, known = character()) {
  force(known)
  tryCatch(code, python.builtin.Exception = function(e) {
    message <- to_r(values()$refusal(e))
    if (is.null(message)) stop(e)
    message <- in_r(message)
    named <- sub("`", "", regmatches(message, gregexpr("`[a-z_]+(?=`| = )", message, perl = TRUE))[[1]])
    stop(pygmh_InputError(paste(c(message, advise_stratified_table(named, known)), collapse = " ")))
  })
}

# pygmh's words, with its settings and functions spelt as they are here.
in_r <- function(text) {
  text <- to_r(values()$respell(text))
  if (!isTRUE(session$is_ordered_by_r)) return(text)
  gsub("`(row|column)_order`", "the levels of the factor or table, with `ordered = TRUE`", text)
}

call_python <- function(python, arguments) {
  for (name in intersect(names(arguments), c("row_order", "column_order", "dif_items", "keys"))) {
    if (!is.null(arguments[[name]])) arguments[[name]] <- as.list(unname(arguments[[name]]))
  }
  # Elsewhere a vector's names are an accident, as those that which() and sapply() leave.
  is_map <- grepl("_scores$|^(key|recode|where|labels|map)$", names_of(arguments))
  is_plain <- !is_map & vapply(arguments, function(x) is.atomic(x) && !is.matrix(x), NA)
  arguments[is_plain] <- lapply(arguments[is_plain], unname)
  is_path <- names_of(arguments) %in% c("out", "plan", "folder", "run", "study", "scoring", "data", "decisions", "previous")
  is_path <- is_path & vapply(arguments, is.character, NA)
  arguments[is_path] <- lapply(arguments[is_path], path.expand)
  do.call(python, lapply(arguments, to_python))
}

names_of <- function(x) if (is.null(names(x))) character(length(x)) else names(x)

or_else <- function(x, otherwise) if (is.null(x)) otherwise else x

without <- function(given, ...) given[setdiff(names(given), c(...))]

# The handler of a function that needs nothing special.
plainly <- function(python, given) {
  result <- from_python(call_python(python, given))
  if (is.null(result)) invisible() else result
}

telling <- function(python, given) plainly(python, c(given, on_notice = function(notice) message(in_r(notice))))

# A handler that draws on the current device, or saves to a file such as "Q4.pdf".
drawing <- function(python, given) draw(call_python(python, without(given, "file")), given[["file"]])

draw <- function(figure, file = NULL) {
  if (is.null(file)) {
    grid::grid.newpage()
    grid::grid.raster(to_r(values()$pixels(figure)))
  } else {
    figure$savefig(path.expand(file))
  }
  invisible(figure)
}
