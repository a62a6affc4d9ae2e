% Written by tools/write_r_package.py, from the docstrings and tools/r_package.toml.
\name{pygmh_run_plan}
\alias{pygmh_run_plan}
\title{Check a whole plan, run every comparison on every form, and write one folder}
\description{Check a whole plan, run every comparison on every form, and write one folder.}
\usage{
pygmh_run_plan(plan, out, ..., on_step = NULL)
}
\arguments{
\item{plan}{A TOML file, as \code{docs/plans.md} describes. Paths in it are relative to its folder.}
\item{out}{The folder for the results, report and record. An earlier run is never overwritten.}
\item{...}{Nothing more is taken. The arguments after this must be named in full.}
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
