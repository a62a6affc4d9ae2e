% Written by tools/write_r_package.py, from the docstrings and tools/r_package.toml.
\name{pygmh_file_decisions}
\alias{pygmh_file_decisions}
\title{File a committee's decisions in a new folder, with a page of minutes to print and sign}
\description{The folder is bound to the run by its hash, and the run is not changed. \code{\link{pygmh_verify_run}} checks the folder, and as \code{previous} it carries the decisions into next year's results.}
\usage{
pygmh_file_decisions(run, decisions, out, ...)
}
\arguments{
\item{run}{The run's folder.}
\item{decisions}{The sheet from \code{\link{pygmh_review_sheet}}, filled in, as a file or a data frame. It may be sorted, and have other columns. Each decision is keep, revise, remove or defer.}
\item{out}{The new folder.}
\item{...}{Nothing more is taken. Any arguments after this must be named in full.}
}
\value{The rows as they were filed. Their evidence comes from the run, and not from the sheet.}
\examples{
data <- read.csv(pygmh_demo_file())
results <- pygmh_detect_dif(data[3:12], data$group, reference = "North")
folder <- pygmh_write_run(results, tempfile())
sheet <- transform(pygmh_review_sheet(folder), decision = "revise", reason = "A regional word",
                   reviewer = "The committee", date = Sys.Date())
pygmh_file_decisions(folder, sheet, tempfile())[c("item", "decision")]
}
