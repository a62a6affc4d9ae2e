% Written by tools/write_r_package.py, from the docstrings and tools/r_package.toml.
\name{pygmh_power_analysis}
\alias{pygmh_power_analysis}
\title{The chance of detecting one item's DIF, or the focal group size that gives a chance}
\description{Give either \code{n_focal} or \code{power}. The simulation assumes normal abilities with an SD of 1 in both groups, complete answers, and no DIF in the other items.}
\usage{
pygmh_power_analysis(test, ..., n_reference, shift, n_focal = NULL, power = NULL,
    criterion = NULL, item = NULL, pattern = "uniform", focal_mean = 0,
    purification = "median", alpha = 0.05, replications = 1000, seed = 0,
    workers = NULL, on_size = NULL)
}
\arguments{
\item{test}{The items, or a length for Rasch items at the quantiles of a normal distribution.}
\item{...}{Nothing more is taken. Any arguments after this must be named in full.}
\item{n_reference}{The size of the reference group.}
\item{shift}{The size of the DIF, on the scale of b. For a Rasch item, delta is -2.35 times it.}
\item{n_focal}{The size of the focal group. Half and twice that size are tried too.}
\item{power}{The chance to reach, for which \code{n_focal} is then estimated.}
\item{criterion}{What \code{power} is the chance of: \code{"power"} (a significant test, the default), \code{"flag"} (class B or C) or \code{"class_c"}.}
\item{item}{The number of the item with DIF, from 1. The default is the middle one.}
\item{pattern}{See \code{ItemBank.with_dif}.}
\item{focal_mean}{The focal group's mean ability; the reference group's is 0.}
\item{purification}{As in \code{\link{pygmh_detect_dif}}, or \code{"naep"} for the rule of that preset.}
\item{alpha}{As in \code{\link{pygmh_detect_dif}}.}
\item{replications}{The data sets simulated for each size.}
\item{seed}{The same seed gives the same answer.}
\item{workers}{The number of local processes.}
\item{on_size}{Called before each size is simulated.}
}
\value{A list of \code{n_focal}, its \code{interval}, the simulated \code{curve} and the \code{fitted} one. It prints the answer, and \code{plot} draws the curve.}
\details{With \code{power}, sizes are doubled until one reaches it. Six sizes around that point are then simulated afresh, and a probit line in sqrt (n_R n_F / (n_R + n_F)) is fitted to them. The size is where the line reaches \code{power}, and its interval is where the line's 95\% band does. The interval covers Monte Carlo error only, and halves with four times the \code{replications}.}
\examples{
power <- pygmh_power_analysis(10, n_reference = 500, n_focal = 200, shift = 0.6,
                              replications = 50, workers = 1)
plot(power)
}
