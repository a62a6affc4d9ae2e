% Written by tools/write_r_package.py, from the docstrings and tools/r_package.toml.
\name{pygmh_berkeley_admissions}
\alias{pygmh_berkeley_admissions}
\title{4,526 applicants to the six largest graduate departments at Berkeley in 1973}
\description{It is the best-known case of Simpson's paradox.}
\usage{
pygmh_berkeley_admissions(...)
}
\arguments{
\item{...}{Nothing more is taken. Any arguments after this must be named in full.}
}
\value{Gender by decision, in six departments (2 x 2 x 6).}
\references{Bickel, Hammel and O'Connell (1975), Science 187, 398-403, through R's \code{UCBAdmissions}.}
\examples{
pygmh_mh_test(pygmh_berkeley_admissions())
}
