% Written by tools/write_r_package.py, from the docstrings and tools/r_package.toml.
\name{pygmh_zelen_test}
\alias{pygmh_zelen_test}
\title{Zelen's exact test that the odds ratio is the same in every stratum}
\description{It conditions on all margins and on the sum of the first cells, so it holds in thin strata.}
\usage{
pygmh_zelen_test(x, y = NULL, z = NULL, ..., data = NULL, ordered = FALSE, event = NULL,
    treatment = NULL, control = NULL)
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
\value{An \code{htest}, whose statistic is the conditional probability of the observed tables.}
\details{A table that needs more than 10,000,000 steps is refused. With equal odds ratios, that is about 15 strata of 60 people, 10 of 200, or 5,000 matched pairs. Unequal ones need more.}
\examples{
pygmh_zelen_test(UCBAdmissions[, , 1:2])
}
