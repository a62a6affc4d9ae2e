# Every R value that `pygmh validate` compares with, from the peers that are installed.
#
#   Rscript record.R [TABLES.csv RESPONSES.csv OUTPUT.csv]
#
# TABLES.csv has the columns case, call, row, column, stratum and count; `call` is empty, or names
# one of known_differences.R. RESPONSES.csv is pygmh's demo file. The default prints the values for
# UCBAdmissions. `python tools/record_r.py` runs this to rewrite validation/reference/recorded_r.csv.

script <- sub("^--file=", "", grep("^--file=", commandArgs(), value = TRUE))
load_scripts <- function(...) {
  scripts <- new.env()
  folder <- dirname(gsub("~+~", " ", script, fixed = TRUE))
  for (name in c("common.R", ...)) sys.source(file.path(folder, name), scripts)
  scripts
}
peers <- list(
  mantelhaen.test = load_scripts("mantelhaen.R"), vcdExtra = load_scripts("vcdextra.R"),
  coin = load_scripts("coin.R"), difR = load_scripts("difr.R", "known_differences.R")
)
unwrapped <- peers$difR
peers <- Filter(function(peer) length(peer$missing_packages()) == 0, peers)

rows_of <- function(peer, case, values) {
  package <- switch(peer,
    difR = paste0("difR ", peers$difR$difr_version(), ", "),
    vcdExtra = , coin = paste0(peer, " ", packageVersion(peer), ", ")
  )
  version <- paste0(package, "R ", getRversion())
  text <- if (is.character(values)) values else sprintf("%.17g", values)
  data.frame(peer, version, case, quantity = names(values), value = sub("^NA$", "NaN", text))
}

table_rows <- function(cells) {
  counts <- unclass(xtabs(as.double(count) ~ row + column + stratum, cells))
  case <- cells$case[1]
  call <- cells$call[1]
  if (!nzchar(call)) {
    each <- function(peer) rows_of(peer, case, peers[[peer]]$peer_values(counts))
    return(do.call(rbind, lapply(setdiff(names(peers), "difR"), each)))
  }
  peer <- sub(" .*", "", call)
  if (peer %in% names(peers)) {
    value <- unwrapped$or_null(unwrapped$peer_calls[[call]](counts))
    rows_of(peer, case, setNames(c(value, NA)[1], call))
  }
}

frame_rows <- function(peer, case, items, frame) {
  each <- function(column) rows_of(peer, case, setNames(frame[[column]], paste0(items, ": ", column)))
  do.call(rbind, lapply(names(frame), each))
}

# A whole analysis in base R, with tables from table(): on the total score, and on ten anchors.
response_rows <- function(data) {
  data <- data[nzchar(data$group), ]
  items <- data[grep("^Q", names(data))]
  in_r <- load_scripts("reproduce.R")
  rules <- list(alpha = 0.05, min_group_size = 50, delta_b = 1, delta_c = 1.5, effect_b = 0.17, effect_c = 0.25)
  analysis <- function(case, anchors) {
    tables <- lapply(seq_along(items), function(item) {
      counts <- table(data$group, items[[item]], rowSums(items[union(anchors, item)]))
      counts[, , apply(counts, 3, function(n) all(rowSums(n) > 0)), drop = FALSE] + 0
    })
    totals <- lapply(items, function(scores) table(data$group, scores) + 0)
    frame_rows("base R", case, names(items), in_r$comparison_results(tables, totals, rules))
  }
  by_difr <- function(case, purify) {
    values <- peers$difR$difr_values(items[1:16], as.integer(data$group == "South"), purify)
    frame_rows("difR", case, names(items)[1:16], values)
  }
  rbind(
    analysis("demo total", seq_along(items)),
    analysis("demo anchors", c(1:3, 5:8, 17, 19, 20)),
    if ("difR" %in% names(peers)) rbind(by_difr("demo none", FALSE), by_difr("demo iterative", TRUE))
  )
}

arguments <- commandArgs(trailingOnly = TRUE)
if (length(arguments) == 0) {
  cells <- setNames(as.data.frame(UCBAdmissions), c("row", "column", "stratum", "count"))
  write.csv(table_rows(cbind(case = "UCBAdmissions", call = "", cells)), row.names = FALSE)
} else {
  cells <- read.csv(arguments[1], colClasses = c(call = "character"))
  rows <- lapply(split(cells, factor(cells$case, unique(cells$case))), table_rows)
  write.csv(do.call(rbind, c(rows, list(response_rows(read.csv(arguments[2]))))), arguments[3], row.names = FALSE)
}
