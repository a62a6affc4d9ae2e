% Written by tools/write_r_package.py, from the docstrings and tools/r_package.toml.
\name{pygmh_common_risk_ratio}
\alias{pygmh_common_risk_ratio}
\title{The risk of the event in row 1, the treatment, divided by that in row 2, the control}
\description{The risk of the event in row 1, the treatment, divided by that in row 2, the control.}
\usage{
pygmh_common_risk_ratio(x, y = NULL, z = NULL, ..., method = "mh", zero_correction = 0,
    event = NULL, treatment = NULL, control = NULL, data = NULL, ordered = FALSE,
    alternative = "two.sided", conf.level = 0.95, interval = "wald")
}
\arguments{
\item{x}{A \code{table}, \code{xtabs}, \code{ftable} or array, whose dimensions after the second are crossed into strata; a formula such as \code{Freq ~ row + column | strata}; a table from \code{\link{pygmh_stratified_table}}; or a vector with each person's row.}
\item{y}{With a vector \code{x}, each person's column, as in \code{mantelhaen.test}. People with an NA are counted as left out.}
\item{z}{With vectors, each person's stratum.}
\item{...}{Nothing more is taken. Any arguments after this must be named in full.}
\item{method}{\code{"mh"} (Mantel-Haenszel, with Greenland and Robins's variance) or \code{"logit"}.}
\item{zero_correction}{As in \code{\link{pygmh_common_odds_ratio}}.}
\item{event}{The level or levels of the columns that count as the event, if that is not the first. An outcome such as 0/1, no/yes or FALSE/TRUE gets no estimate without it.}
\item{treatment}{The row level in the numerator, if that is not the first. An exposure such as 0/1 gets no estimate without this or \code{control}.}
\item{control}{The row level in the denominator. Among more than two rows, give \code{treatment} too.}
\item{data}{With a formula, the data frame or table that holds its variables. It may also come second.}
\item{ordered}{Whether the order of text labels is meant, so that they score 1, 2, 3. An ordered factor needs no such word.}
\item{alternative}{\code{"two.sided"}, \code{"less"} or \code{"greater"}. The interval is then one-sided too.}
\item{conf.level}{The level of the interval.}
\item{interval}{\code{"wald"}, or \code{"mn"} for the stratified Miettinen-Nurminen interval.}
}
\value{An \code{htest} with \code{estimate}, \code{conf.int}, \code{direction} and \code{by_stratum}, which has \link[=pygmh-methods]{methods}. Where the estimate is NA, \code{note} says why.}
\examples{
pygmh_common_risk_ratio(~ Sex + Survived | Class, data = Titanic, event = "Yes")
}
