% Written by tools/write_r_package.py, from the docstrings and tools/r_package.toml.
\name{pygmh_Shape}
\alias{pygmh_Shape}
\title{The shape of a group's abilities: a + bZ + cZ^2 + dZ^3, for a standard normal Z}
\description{The default is normal. Give either the coefficients or the moments.}
\usage{
pygmh_Shape(..., a = 0, b = 1, c = 0, d = 0, skewness = NULL, kurtosis = NULL)
}
\arguments{
\item{...}{Nothing more is taken. Any arguments after this must be named in full.}
\item{a}{The constant.}
\item{b}{The coefficient of Z.}
\item{c}{The coefficient of Z^2.}
\item{d}{The coefficient of Z^3.}
\item{skewness}{The skewness to solve the coefficients for, with mean 0 and variance 1.}
\item{kurtosis}{The excess kurtosis to solve them for.}
}
\value{The shape, for \code{\link{pygmh_simulate_test}}.}
\details{Coefficients that are given are used as they are, so their mean and variance need not be 0 and 1.}
\references{Fleishman (1978), cited through Fidalgo and Quintanilla (2018), Revista Brasileira de Biometria 36(2), 438-452, section 3.1.}
\examples{
pygmh_Shape(skewness = 0.5, kurtosis = 1)
}
