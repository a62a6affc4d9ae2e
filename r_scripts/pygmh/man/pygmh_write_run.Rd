% Written by tools/write_r_package.py, from the docstrings and tools/r_package.toml.
\name{pygmh_write_run}
\alias{pygmh_write_run}
\title{Write a result's tables, report and run record to a folder}
\description{Write a result's tables, report and run record to a folder.}
\usage{
pygmh_write_run(results, out, ..., data = NULL, title = NULL)
}
\arguments{
\item{results}{The result of \code{\link{pygmh_detect_dif}}. The whole analysis is used, even if you have dropped rows.}
\item{out}{The folder. An earlier run in it is never overwritten.}
\item{...}{Nothing more is taken. Any arguments after this must be named in full.}
\item{data}{The file that the items and groups were read from, whose SHA-256 the record then keeps.}
\item{title}{The report's heading.}
}
\value{The folder's name, invisibly.}
\details{The CSV files of results, the workbook and the report are for sharing. The stored counts can be as small as 1, so they and the record are readable by their owner alone. On Windows they take the folder's permissions.}
\examples{
data <- read.csv(pygmh_demo_file())
results <- pygmh_detect_dif(data[3:12], data$group, reference = "North")
list.files(pygmh_write_run(results, tempfile(), data = pygmh_demo_file()))
}
