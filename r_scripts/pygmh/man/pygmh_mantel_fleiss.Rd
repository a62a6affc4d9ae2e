% Written by tools/write_r_package.py, from the docstrings and tools/r_package.toml.
\name{pygmh_mantel_fleiss}
\alias{pygmh_mantel_fleiss}
\title{How far the expected sum of first cells lies from the nearer end of its range}
\description{How far the expected sum of first cells lies from the nearer end of its range.}
\usage{
pygmh_mantel_fleiss(x, y = NULL, z = NULL, ..., data = NULL, ordered = FALSE,
    event = NULL, treatment = NULL, control = NULL)
}
\arguments{
\item{x}{A \code{table}, \code{xtabs}, \code{ftable} or array, whose dimensions after the second are crossed into strata; a formula such as \code{Freq ~ row + column | strata}; a table from \code{\link{pygmh_stratified_table}}; or a vector with each person's row.}
\item{y}{With a vector \code{x}, each person's column, as in \code{mantelhaen.test}. People with an NA are counted as left out.}
\item{z}{With vectors, each person's stratum.}
\item{...}{Nothing more is taken. Any arguments after this must be named in full.}
\item{data}{With a formula, the data frame or table that holds its variables. It may also come second.}
\item{ordered}{Whether the order of text labels is meant, so that they score 1, 2, 3. An ordered factor needs no such word.}
\item{event}{The level or levels of the columns that count as the event, if that is not the first. An outcome such as 0/1, no/yes or FALSE/TRUE gets no estimate without it.}
\item{treatment}{The row level in the numerator, if that is not the first. An exposure such as 0/1 gets no estimate without this or \code{control}.}
\item{control}{The row level in the denominator. Among more than two rows, give \code{treatment} too.}
}
\value{Mantel and Fleiss's criterion. The chi-square approximation is trusted from 5 upwards.}
\examples{
pygmh_mantel_fleiss(UCBAdmissions)
}
