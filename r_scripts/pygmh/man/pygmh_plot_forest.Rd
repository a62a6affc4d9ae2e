% Written by tools/write_r_package.py, from the docstrings and tools/r_package.toml.
\name{pygmh_plot_forest}
\alias{pygmh_plot_forest}
\title{Each stratum's estimate and Wald interval, above the common estimate}
\description{Each stratum's estimate and Wald interval, above the common estimate.}
\usage{
pygmh_plot_forest(estimate, ..., file = NULL)
}
\arguments{
\item{estimate}{What an estimator returned, such as \code{\link{pygmh_common_risk_ratio}}, whose level and interval are drawn. A table stands for its common odds ratio.}
\item{...}{Nothing more is taken. Any arguments after this must be named in full.}
\item{file}{A file to save the figure in, such as \code{"Q4.pdf"}.}
}
\value{The Matplotlib figure, invisibly. It is drawn on the current device, or saved in \code{file}.}
\examples{
pygmh_plot_forest(pygmh_common_risk_ratio(UCBAdmissions, interval = "mn"))
}
