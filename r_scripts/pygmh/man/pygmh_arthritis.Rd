% Written by tools/write_r_package.py, from the docstrings and tools/r_package.toml.
\name{pygmh_arthritis}
\alias{pygmh_arthritis}
\title{84 patients in a double-blind trial of a treatment for rheumatoid arthritis}
\description{84 patients in a double-blind trial of a treatment for rheumatoid arthritis.}
\usage{
pygmh_arthritis(...)
}
\arguments{
\item{...}{Nothing more is taken. Any arguments after this must be named in full.}
}
\value{Treatment by improvement, for each sex (2 x 3 x 2). Improvement is scored 1, 2 and 3.}
\references{Koch and Edwards (1988), in Peace (ed.), Biopharmaceutical Statistics for Drug Development, 403-451, through \code{Arthritis} in the R package vcd.}
\examples{
pygmh_gmh_test(pygmh_arthritis(), "row_means")
}
