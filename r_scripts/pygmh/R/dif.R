# Handlers for DIF analyses, stored runs and simulations.

is_long <- function(x) inherits(x, "pygmh_long")

per_person <- function(responses, name) call_python(live(responses)$per_person, list(name))

# These are as large as the data, so they are not kept for saveRDS().
lengthening <- function(python, given) {
  given$data <- python_data(given$data)
  responses <- call_python(python, given)
  structure(responses, class = c("pygmh_long", class(responses)))
}

# The responses, and the variables that have a value for each person.
with_people <- function(given) {
  responses <- given$responses
  for (role in intersect(c("group", "match", "by"), names(given))) {
    column <- given[[role]]
    given[[role]] <- if (is_long(responses)) {
      per_person(responses, column)
    } else if (is_vector(column) && length(column) > 1) {
      name <- variable_name(attr(given, "expressions")[[role]], role)
      pygmh_module("pandas")$Series(python_column(column), name = name)
    } else {
      stop(pygmh_InputError(role, " must be a vector with a value for each person, such as data$", role, "."))
    }
  }
  if (!is_long(responses)) given$responses <- python_frame(as.data.frame(responses))
  given
}

inspecting <- function(python, given) inspection_parts(call_python(python, with_people(given)))

opening_inspection <- function(python, given) inspection_parts(to_python(given$inspection))

inspection_parts <- function(inspection) {
  findings <- reticulate::iterate(inspection$findings, function(x) in_r(reticulate::py_str(x)))
  parts <- list(
    items = r_frame(inspection$items), values = r_frame(inspection$values),
    reliability = to_r(inspection$reliability), findings = as.character(findings)
  )
  printed(parts, inspection)
}

# Who was left out, and whether purification converged, is told at once, lest it be missed.
detecting <- function(python, given) {
  result <- call_python(python, with_people(given))
  summary <- in_r(result$summary())
  message(summary)
  rows <- structure(r_frame(result$table), summary = summary)
  printed(rows, result, trimws(sub(summary, "", python_text(result), fixed = TRUE)), "pygmh_dif")
}

require_results <- function(results) {
  if (!inherits(results, c("pygmh_dif", "pygmh_dif_parts")) || is.null(attr(results, "python"))) {
    stop(pygmh_InputError("This needs the result of pygmh_detect_dif(), with all its columns."))
  }
  results
}

dif_result <- function(results) python_of(require_results(results))

# A handler for a function whose `result` is the `results` of pygmh_detect_dif().
of_results <- function(handler) {
  function(python, given) handler(python, c(list(result = dif_result(given$results)), without(given, "results")))
}

opening_results <- function(python, given) {
  result <- dif_result(given$results)
  names <- c("table", "omnibus", "history", "left_out")
  parts <- sapply(names, function(name) r_frame(result[[name]]), simplify = FALSE)
  parts$people_left_out <- r_frame(values()$people_left_out(result))
  printed(c(parts, converged = to_r(result$converged)), result, class = "pygmh_dif_parts")
}

pygmh_item_table <- function(results, item, focal = NULL) {
  new_table(with_r_errors(call_python(dif_result(results)$item_table, list(item, focal))))
}

require_files <- function(given) {
  if (!is.null(given[["data"]]) && !is.character(given$data)) {
    stop(pygmh_InputError("data must name the file that the data were read from."))
  }
  given
}

writing <- function(python, given) {
  call_python(python, require_files(given))
  invisible(given$out)
}

verifying <- function(python, given) {
  found <- call_python(python, require_files(given))
  sentences <- function(x) vapply(to_r(x), in_r, "", USE.NAMES = FALSE)
  printed(list(ok = to_r(found$ok), problems = sentences(found$problems), not_checked = sentences(found$not_checked)), found)
}

planning <- function(python, given) {
  sheets <- call_python(python, given)$sheets()
  names <- unlist(to_r(pygmh_module("builtins")$list(sheets)))
  setNames(lapply(names, function(name) r_frame(sheets$get(name))), chartr(" ", "_", tolower(names)))
}

# In a design, anchor and dif_items are lists even when they hold one item.
design_keys <- function(given) {
  lists <- intersect(names(given), c("anchor", "dif_items"))
  replace(given, lists, lapply(given[lists], function(items) as.list(unname(items))))
}

checking <- function(python, given) {
  kept(call_python(python$checked, list(if (length(given)) design_keys(given) else reticulate::dict())))
}

reading_design <- function(python, given) kept(call_python(python, design_keys(given)))

banking <- function(python, given) {
  if (!is.numeric(given$items)) {
    if (length(given) > 1) stop(pygmh_InputError("model and seed are for a number of random items."))
    return(kept(call_python(python$of, given["items"])))
  }
  generator <- call_python(pygmh_module("numpy.random")$default_rng, list(or_else(given[["seed"]], 0)))
  kept(call_python(python$random, list(given$items, or_else(given[["model"]], "rasch"), generator)))
}

# dif_items counts from 1, as R and a design do. Python's simulate_test counts from 0.
simulating <- function(python, given) {
  count <- length(to_python(given$items))
  if (!all(given[["dif_items"]] %in% seq_len(count))) {
    stop(pygmh_InputError("dif_items must be positions among the items, from 1 to ", count, "."))
  }
  given$dif_items <- given[["dif_items"]] - 1
  simulated <- call_python(python, given)
  list(responses = r_frame(simulated[[0]]), group = r_frame(simulated[[1]]$to_frame())[[1]])
}

powering <- function(python, given) {
  result <- call_python(python, given)
  answer <- list(
    n_focal = with_na(to_r(result$n_focal)), interval = unlist(lapply(to_r(result$interval), or_else, Inf)),
    curve = r_frame(result$curve), fitted = r_frame(result$fitted)
  )
  printed(answer, result, in_r(values()$power_text(result)), "pygmh_power")
}
