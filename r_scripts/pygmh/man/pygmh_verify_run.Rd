% Written by tools/write_r_package.py, from the docstrings and tools/r_package.toml.
\name{pygmh_verify_run}
\alias{pygmh_verify_run}
\title{Check a run's hashes, and recompute its results with a second implementation}
\description{Every number, class and purification decision is worked again from the stored tables, in exact fractions up to the last root, logarithm or p-value. A number or column that was not recomputed is a failure. A run is judged by the rules of the release that made it.}
\usage{
pygmh_verify_run(folder, ..., data = NULL, keys = NULL, r = FALSE)
}
\arguments{
\item{folder}{What \code{\link{pygmh_write_run}}, \code{\link{pygmh_run_plan}} or the command line wrote.}
\item{...}{Nothing more is taken. Any arguments after this must be named in full.}
\item{data}{The input files: responses, keys, scoring files and the plan. Each must be the one that the run read, and the tables are counted again from the responses. The folder that was \code{previous} stands for its files. For a review: the run's folder, and the sheet that was filed.}
\item{keys}{A list of the answer keys or scoring rules that are not among \code{data}, each in any form that \code{\link{pygmh_detect_dif}} takes. The record keeps only their digest, so the responses cannot be counted without them.}
\item{r}{Also recompute the results in base R.}
}
\value{A list of \code{ok}, \code{problems} and \code{not_checked}, which prints each check.}
\details{Hashes detect change, but they are no signature: whoever can edit the folder can rewrite them. Only \code{data} shows that the stored tables are those of real responses.}
\examples{
data <- read.csv(pygmh_demo_file())
results <- pygmh_detect_dif(data[3:12], data$group, reference = "North")
folder <- pygmh_write_run(results, tempfile(), data = pygmh_demo_file())
pygmh_verify_run(folder, data = pygmh_demo_file())
}
