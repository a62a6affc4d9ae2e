% Written by tools/write_r_package.py, from the docstrings and tools/r_package.toml.
\name{pygmh_Inspection}
\alias{pygmh_Inspection}
\title{The parts of an item analysis}
\description{The list that \code{\link{pygmh_inspect_items}} returned, without any changes that were made to it.}
\usage{
pygmh_Inspection(inspection, ...)
}
\arguments{
\item{inspection}{The result of \code{\link{pygmh_inspect_items}}.}
\item{...}{Nothing more is taken. Any arguments after this must be named in full.}
}
\value{A list of \code{items}, \code{values}, \code{reliability} and \code{findings}.}
\examples{
pygmh_Inspection(pygmh_inspect_items(read.csv(pygmh_demo_file())[3:8]))$reliability
}
