% Written by tools/write_r_package.py, from the docstrings and tools/r_package.toml.
\name{pygmh_cumulative_odds_ratio}
\alias{pygmh_cumulative_odds_ratio}
\title{Liu and Agresti's odds of a higher response in row 1, divided by those in row 2}
\description{It assumes one odds ratio for every cut of the response and every stratum. It is the odds ratio that \code{\link{pygmh_detect_dif}} gives for an item with more than two scores.}
\usage{
pygmh_cumulative_odds_ratio(x, y = NULL, z = NULL, ..., column_scores = NULL,
    treatment = NULL, control = NULL, data = NULL, ordered = FALSE, event = NULL,
    alternative = "two.sided", conf.level = 0.95)
}
\arguments{
\item{x}{A \code{table}, \code{xtabs}, \code{ftable} or array, whose dimensions after the second are crossed into strata; a formula such as \code{Freq ~ row + column | strata}; a table from \code{\link{pygmh_stratified_table}}; or a vector with each person's row.}
\item{y}{With a vector \code{x}, each person's column, as in \code{mantelhaen.test}. People with an NA are counted as left out.}
\item{z}{With vectors, each person's stratum.}
\item{...}{Nothing more is taken. Any arguments after this must be named in full.}
\item{column_scores}{Scores by label, if the columns have no order. Only their order matters.}
\item{treatment}{The row level in the numerator, if that is not the first. An exposure such as 0/1 gets no estimate without this or \code{control}.}
\item{control}{The row level in the denominator. Among more than two rows, give \code{treatment} too.}
\item{data}{With a formula, the data frame or table that holds its variables. It may also come second.}
\item{ordered}{Whether the order of text labels is meant, so that they score 1, 2, 3. An ordered factor needs no such word.}
\item{event}{The level or levels of the columns that count as the event, if that is not the first. An outcome such as 0/1, no/yes or FALSE/TRUE gets no estimate without it.}
\item{alternative}{\code{"two.sided"}, \code{"less"} or \code{"greater"}. The interval is then one-sided too.}
\item{conf.level}{The level of the interval.}
}
\value{An \code{htest} with \code{estimate}, \code{conf.int}, \code{direction} and \code{by_stratum}, which has \link[=pygmh-methods]{methods}. Where the estimate is NA, \code{note} says why.}
\examples{
pygmh_cumulative_odds_ratio(~ supp + len | dose, data = ToothGrowth, treatment = "OJ")
}
