% Written by tools/write_r_package.py, from the docstrings and tools/r_package.toml.
\name{pygmh_ItemBank}
\alias{pygmh_ItemBank}
\title{A test's items, in any mix of models}
\description{It assumes one ability, and answers that are independent once that is known.}
\usage{
pygmh_ItemBank(items, model = "rasch", seed = 0, ...)
}
\arguments{
\item{items}{A list of the results of \code{\link{pygmh_Item}}, or a number of random items.}
\item{model}{The model of random items, as in \code{\link{pygmh_Item}}.}
\item{seed}{The same seed gives the same random items.}
\item{...}{Nothing more is taken. Any arguments after this must be named in full.}
}
\value{The bank, for \code{\link{pygmh_simulate_test}} or \code{\link{pygmh_power_analysis}}.}
\examples{
head(pygmh_simulate_test(pygmh_ItemBank(4, "graded"), 100, 100)$responses)
}
