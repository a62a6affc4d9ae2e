% Written by tools/write_r_package.py, from the docstrings and tools/r_package.toml.
\name{pygmh_review_sheet}
\alias{pygmh_review_sheet}
\title{The sheet on which a committee decides about each item and comparison to review}
\description{The sheet on which a committee decides about each item and comparison to review.}
\usage{
pygmh_review_sheet(run, out = NULL, ...)
}
\arguments{
\item{run}{A DIF run's folder. If it is pooled, the rows are those of the pooled results.}
\item{out}{A new \code{.xlsx} or \code{.csv} file to write the sheet to.}
\item{...}{Nothing more is taken. Any arguments after this must be named in full.}
}
\value{The sheet, as text, with the gravest rows first. Each has its \code{evidence} in words, and the empty columns \code{decision}, \code{reason}, \code{reviewer} and \code{date}. Its \code{row_id} ties it to the run.}
\examples{
data <- read.csv(pygmh_demo_file())
results <- pygmh_detect_dif(data[3:12], data$group, reference = "North")
folder <- pygmh_write_run(results, tempfile())
pygmh_review_sheet(folder, tempfile(fileext = ".xlsx"))[c("item", "decision")]
}
