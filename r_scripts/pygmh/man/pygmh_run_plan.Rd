% Written by tools/write_r_package.py, from the docstrings and tools/r_package.toml.
\name{pygmh_run_plan}
\alias{pygmh_run_plan}
\title{Check a whole plan, and run every comparison on every form}
\description{This is the way to all that \code{\link{pygmh_detect_dif}} lacks: labels, scales, pooling, the gap between the groups, item facts, bundles, distractors and last year's results.}
\usage{
pygmh_run_plan(plan, out = NULL, ..., on_step = NULL)
}
\arguments{
\item{plan}{A TOML file, as the manual's page on plans describes, whose paths are relative to its folder. Or a named list with the same keys, in which \code{file} and \code{item_info} may be data frames.}
\item{out}{A folder for the results, report and record. An earlier run is never overwritten.}
\item{...}{Nothing more is taken. Any arguments after this must be named in full.}
\item{on_step}{Is called with a line of progress at each step.}
}
\value{The sheets of the run's workbook, as a list of data frames.}
\details{A comparison in which nothing can be tested on some form is listed in the run's \code{skipped}, and stops nothing.}
\examples{
plan <- tempfile(fileext = ".toml")
writeLines(c(
  sprintf("forms = [{ file = '\%s', items = 'Q1:Q8' }]", pygmh_demo_file()),
  "comparisons = [{ group = 'group', reference = 'North' }]"
), plan)
pygmh_run_plan(plan, tempfile())$summary
}
