% Written by tools/write_r_package.py, from the docstrings and tools/r_package.toml.
\name{pygmh_mh_test}
\alias{pygmh_mh_test}
\title{Test that the common odds ratio of stratified 2 x 2 tables is 1}
\description{It assumes independent people, and holds in many thin strata as well as in a few large ones.}
\usage{
pygmh_mh_test(x, y = NULL, z = NULL, alternative = "two.sided", correct = TRUE,
    exact = FALSE, conf.level = 0.95, ..., correction = TRUE, event = NULL,
    treatment = NULL, control = NULL, data = NULL, ordered = FALSE)
}
\arguments{
\item{x}{A \code{table}, \code{xtabs}, \code{ftable} or array, whose dimensions after the second are crossed into strata; a formula such as \code{Freq ~ row + column | strata}; a table from \code{\link{pygmh_stratified_table}}; or a vector with each person's row.}
\item{y}{With a vector \code{x}, each person's column, as in \code{mantelhaen.test}. People with an NA are counted as left out.}
\item{z}{With vectors, each person's stratum.}
\item{alternative}{\code{"two.sided"}, \code{"less"} or \code{"greater"}. The interval is then one-sided too.}
\item{correct}{Take 0.5 from the summed deviation, but never pass zero. Without it this is the Cochran-Mantel-Haenszel test that SAS prints.}
\item{exact}{Use the conditional distribution of the sum of the first cells. The estimate and its interval are then conditional too.}
\item{conf.level}{The level of the interval.}
\item{...}{Nothing more is taken. Any arguments after this must be named in full.}
\item{correction}{Python's name for \code{correct}.}
\item{event}{The level or levels of the columns that count as the event, if that is not the first. An outcome such as 0/1, no/yes or FALSE/TRUE gets no estimate without it.}
\item{treatment}{The row level in the numerator, if that is not the first. An exposure such as 0/1 gets no estimate without this or \code{control}.}
\item{control}{The row level in the denominator. Among more than two rows, give \code{treatment} too.}
\item{data}{With a formula, the data frame or table that holds its variables. It may also come second.}
\item{ordered}{Whether the order of text labels is meant, so that they score 1, 2, 3. An ordered factor needs no such word.}
}
\value{An \code{htest}, which has \link[=pygmh-methods]{methods}. Where a value is NA, \code{note} says why.}
\examples{
pygmh_mh_test(UCBAdmissions, exact = TRUE)
pygmh_mh_test(Freq ~ Gender + Admit | Dept, data = as.data.frame(UCBAdmissions))
}
