% Written by tools/write_r_package.py, from the docstrings and tools/r_package.toml.
\name{pygmh_breslow_day_test}
\alias{pygmh_breslow_day_test}
\title{Test that the odds ratio is the same in every stratum that has no empty margin}
\description{Test that the odds ratio is the same in every stratum that has no empty margin.}
\usage{
pygmh_breslow_day_test(x, y = NULL, z = NULL, ..., tarone = FALSE, data = NULL,
    ordered = FALSE, event = NULL, treatment = NULL, control = NULL)
}
\arguments{
\item{x}{A \code{table}, \code{xtabs}, \code{ftable} or array, whose dimensions after the second are crossed into strata; a formula such as \code{Freq ~ row + column | strata}; a table from \code{\link{pygmh_stratified_table}}; or a vector with each person's row.}
\item{y}{With a vector \code{x}, each person's column, as in \code{mantelhaen.test}. People with an NA are counted as left out.}
\item{z}{With vectors, each person's stratum.}
\item{...}{Nothing more is taken. Any arguments after this must be named in full.}
\item{tarone}{Subtract Tarone's term, which makes the statistic asymptotically chi-square.}
\item{data}{With a formula, the data frame or table that holds its variables. It may also come second.}
\item{ordered}{Whether the order of text labels is meant, so that they score 1, 2, 3. An ordered factor needs no such word.}
\item{event}{The level or levels of the columns that count as the event, if that is not the first. An outcome such as 0/1, no/yes or FALSE/TRUE gets no estimate without it.}
\item{treatment}{The row level in the numerator, if that is not the first. An exposure such as 0/1 gets no estimate without this or \code{control}.}
\item{control}{The row level in the denominator. Among more than two rows, give \code{treatment} too.}
}
\value{An \code{htest}. Where the strata are too thin, \code{p.value} is NA and \code{note} says so. \code{nominal_pvalue} is never withheld: it is the number that SAS prints.}
\details{A stratum of N people adds about 1 / (N - 1) too much to the statistic. The p-value is withheld where these add up to more than 0.2 sqrt (2 df), as matched pairs always do.}
\examples{
pygmh_breslow_day_test(UCBAdmissions, tarone = TRUE)
}
