% Written by tools/write_r_package.py, from the docstrings and tools/r_package.toml.
\name{pygmh_DifResult}
\alias{pygmh_DifResult}
\title{All the tables of a DIF analysis}
\description{Beside the items' results, these say how purification went and who was left out.}
\usage{
pygmh_DifResult(results, ...)
}
\arguments{
\item{results}{The result of \code{\link{pygmh_detect_dif}}. The whole analysis is used, even if you have dropped rows.}
\item{...}{Nothing more is taken. Any arguments after this must be named in full.}
}
\value{A list of \code{table}, \code{omnibus}, \code{history}, \code{left_out}, \code{people_left_out} and \code{converged}.}
\examples{
data <- read.csv(pygmh_demo_file())
results <- pygmh_detect_dif(data[3:12], data$group, reference = "North")
pygmh_DifResult(results)$left_out
}
