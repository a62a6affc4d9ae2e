% Written by tools/write_r_package.py, from the docstrings and tools/r_package.toml.
\name{pygmh_job_satisfaction}
\alias{pygmh_job_satisfaction}
\title{The income and job satisfaction of 104 people}
\description{The income and job satisfaction of 104 people.}
\usage{
pygmh_job_satisfaction(...)
}
\arguments{
\item{...}{Nothing more is taken. Any arguments after this must be named in full.}
}
\value{Income by satisfaction, for each gender (4 x 4 x 2). Both are scored from 1 to 4. The satisfactions are very dissatisfied, a little satisfied, moderately satisfied and very satisfied.}
\references{Agresti (2002), Categorical Data Analysis, second edition, Table 7.8, through \code{jobsatisfaction} in the R package coin.}
\examples{
pygmh_gmh_test(pygmh_job_satisfaction(), "correlation")
}
