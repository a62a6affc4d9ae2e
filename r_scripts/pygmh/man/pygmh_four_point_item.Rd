% Written by tools/write_r_package.py, from the docstrings and tools/r_package.toml.
\name{pygmh_four_point_item}
\alias{pygmh_four_point_item}
\title{1,000 simulated answers to an item whose top score is harder for the focal group}
\description{1,000 simulated answers to an item whose top score is harder for the focal group.}
\usage{
pygmh_four_point_item(...)
}
\arguments{
\item{...}{Nothing more is taken. Any arguments after this must be named in full.}
}
\value{Group by score, at seven levels of ability (2 x 4 x 7).}
\references{Fidalgo and Quintanilla (2018), Revista Brasileira de Biometria 36(2), 438-452, Table 2.}
\examples{
as.table(pygmh_four_point_item())
}
