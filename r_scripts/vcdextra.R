# Values from vcdExtra::CMHtest. See common.R for how to run this alone.

missing_packages <- function() not_installed("vcdExtra")

peer_values <- function(counts) {
  usable <- usable_strata(counts)
  overall <- function(rscores, cscores) {
    if (dim(usable)[3] == 1) {
      return(vcdExtra::CMHtest(usable[, , 1], rscores = rscores, cscores = cscores)$table)
    }
    vcdExtra::CMHtest(usable, rscores = rscores, cscores = cscores, overall = TRUE)$ALL$table
  }
  hypotheses <- c(
    cor = "correlation", rmeans = "row_means", cmeans = "column_means", general = "general"
  )
  rows_of <- function(tests, options) {
    unlist(lapply(names(hypotheses), function(type) {
      named(
        paste0("gmh hypothesis=", hypotheses[[type]], options),
        statistic = tests[type, "Chisq"], df = tests[type, "Df"], pvalue = tests[type, "Prob"]
      )
    }))
  }
  c(
    rows_of(or_null(overall(level_scores(counts, 1), level_scores(counts, 2))), ""),
    # What vcdExtra calls midranks are SAS's modified ridits.
    rows_of(or_null(overall("midrank", "midrank")), " row_scores=modridit column_scores=modridit")
  )
}

if (sys.nframe() == 0L) {
  script <- sub("^--file=", "", grep("^--file=", commandArgs(), value = TRUE))
  source(file.path(dirname(gsub("~+~", " ", script, fixed = TRUE)), "common.R"))
  print_peer_values()
}
