# Values on their way from R to Python, and back.

to_python <- function(x) {
  if (reticulate::is_py_object(x)) return(live(x))
  if (is.null(x) || is.function(x)) return(x)
  if (!is.null(attr(x, "python"))) return(live(attr(x, "python")))
  if (is.data.frame(x) || !is.null(colnames(x))) return(python_frame(as.data.frame(x)))
  if (is.matrix(x)) return(x)
  if (is.list(x) || length(x) != 1 || !is.null(names(x))) return(lapply(x, to_python))
  if (is.na(x)) return(NULL)
  if (is.object(x)) return(as.character(x))
  # R's 9999 is a double, and Python wants an integer for a count or a seed.
  if (is.double(x) && is.finite(x) && x == round(x)) pygmh_module("builtins")$int(x) else x
}

# A variable with a value for each person, which keeps its NA and the order of its levels.
python_column <- function(column) {
  if (is.numeric(column) || is.logical(column)) return(reticulate::np_array(as.double(column)))
  if (!is.factor(column)) column <- factor(column, ordered = !is.character(column))
  levels <- setdiff(levels(column), NA)
  codes <- reticulate::np_array(match(column, levels, nomatch = 0L) - 1L)
  values()$factor_from_codes(codes, as.list(levels), is.ordered(column))
}

is_vector <- function(column) is.atomic(column) && NCOL(column) == 1

python_frame <- function(data) {
  if (anyDuplicated(names(data))) stop(pygmh_InputError("Give each column its own name."))
  if (!all(vapply(data, is_vector, NA))) {
    stop(pygmh_InputError("Each column must be a vector, and not a list or a matrix."))
  }
  pygmh_module("pandas")$DataFrame(lapply(data, python_column))
}

# Data whose columns are chosen by name, so that a list column beside them does no harm.
python_data <- function(data) {
  if (!is.data.frame(data)) stop(pygmh_InputError("data must be a data frame."))
  python_frame(Filter(is_vector, data))
}

# What a variable is called: sex, data$sex and data[["sex"]] are all "sex".
variable_name <- function(expression, otherwise) {
  is_column <- is.call(expression) && deparse1(expression[[1]]) %in% c("$", "[[")
  if (is_column && (expression[[1]] == "$" || is.character(expression[[3]]))) {
    return(as.character(expression[[3]]))
  }
  if (is.name(expression)) as.character(expression) else otherwise
}

to_r <- function(x) reticulate::py_to_r(x)

with_na <- function(x) if (is.null(x)) NA_real_ else replace(x, is.na(x), NA)

is_a <- function(x, class) to_r(pygmh_module("builtins")$isinstance(x, class))

r_frame <- function(frame) {
  if (is.null(frame) || inherits(frame, "python.builtin.NoneType")) return(NULL)
  vector <- function(column) {
    if (is.list(column)) column <- unlist(lapply(column, or_else, NA))
    if (is.null(column)) character() else with_na(as.vector(column))
  }
  columns <- lapply(to_r(values()$frame_parts(frame)), vector)
  for (name in intersect(names(columns), c("note", "caution", "setting"))) {
    has_advice <- grepl("`", columns[[name]])
    if (any(has_advice)) columns[[name]][has_advice] <- vapply(columns[[name]][has_advice], in_r, "")
  }
  list2DF(columns)
}

# A data frame, a plain value, or a list of an object's data frames and plain values.
from_python <- function(x) {
  if (is_a(x, pygmh_module("pandas")$DataFrame)) return(r_frame(x))
  if (is_a(x, pygmh_module()$LabelledTable)) return(new_table(x))
  if (to_r(values()$is_plain(x))) return(unlist(to_r(values()$plain(x))))
  parts <- values()$public_parts(x)
  names <- unlist(to_r(pygmh_module("builtins")$list(parts)))
  printed(sapply(names, function(name) from_python(parts$get(name)), simplify = FALSE), x)
}

# A Python object with a copy of itself in bytes, which is what saveRDS() stores.
kept <- function(python) {
  if (inherits(python, "pygmh_object")) return(python)
  bytes <- to_r(values()$pickled(python))
  structure(python, bytes = bytes, version = own_version(), class = c("pygmh_object", class(python)))
}

live <- function(python) {
  if (!reticulate::py_is_null_xptr(python)) return(python)
  version <- if (!is.null(attr(python, "bytes"))) attr(python, "version")
  if (!identical(version, own_version())) {
    origin <- if (is.null(version)) "in another R session" else paste("by pygmh", version)
    stop(pygmh_InputError("This object was made ", origin, ". Make it again from the data."))
  }
  values()$unpickled(attr(python, "bytes"))
}

python_of <- function(x) live(attr(x, "python"))

`$.pygmh_object` <- function(x, name) reticulate::py_get_attr(live(x), name)

print.pygmh_object <- function(x, ...) {
  writeLines(python_text(live(x)))
  invisible(x)
}

python_text <- function(python) in_r(pygmh_module("builtins")$repr(python))

# A list or data frame that prints as pygmh's own text, until it is changed.
printed <- function(value, python, text = python_text(python), class = NULL) {
  class <- c(class, "pygmh_printed", oldClass(value))
  structure(value, python = kept(python), text = text, shown = c(value), class = class)
}

print.pygmh_printed <- function(x, ...) {
  if (identical(c(unclass(x)), attr(x, "shown"))) {
    writeLines(attr(x, "text"))
  } else {
    print(if (is.data.frame(x)) as.data.frame(x) else c(unclass(x)), ...)
  }
  invisible(x)
}

# Of a list, its first data frame is the main one.
as.data.frame.pygmh_printed <- function(x, ...) {
  if (is.data.frame(x)) return(structure(c(unclass(x)), row.names = attr(x, "row.names"), class = "data.frame"))
  or_else(Find(is.data.frame, x), list2DF(lapply(c(unclass(x)), function(part) if (length(part) == 1) part else list(part))))
}
