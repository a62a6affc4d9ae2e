% Written by tools/write_r_package.py, from the docstrings and tools/r_package.toml.
\name{pygmh_long_responses}
\alias{pygmh_long_responses}
\title{Read rows of (person, item, score) without building the people x items table}
\description{Each person has at most one row for each item, and an absent row is a blank.}
\usage{
pygmh_long_responses(data, person, item, score, ...)
}
\arguments{
\item{data}{A data frame.}
\item{person}{The column that says whose response a row holds.}
\item{item}{The column that names the item.}
\item{score}{The column of scores, or of raw answers that a key will score.}
\item{...}{Nothing more is taken. Any arguments after this must be named in full.}
}
\value{The responses, for \code{\link{pygmh_detect_dif}}, \code{\link{pygmh_inspect_items}} and \code{\link{pygmh_SamplingDesign}}. They last for one R session.}
\details{Time and memory follow the number of rows, which suits a large pool of items.}
\examples{
data <- read.csv(pygmh_demo_file())
rows <- cbind(data[1:2], stack(data[3:10]))
pygmh_detect_dif(pygmh_long_responses(rows, "id", "ind", "values"), "group", "North")
}
