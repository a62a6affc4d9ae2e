% Written by tools/write_r_package.py, from the docstrings and tools/r_package.toml.
\name{pygmh_gmh_test}
\alias{pygmh_gmh_test}
\title{Test that rows and columns are independent within every stratum}
\description{It assumes independent people, unless the table has a sampling design. The strata may be thin.}
\usage{
pygmh_gmh_test(x, y = NULL, z = NULL, hypothesis = "general", ..., row_scores = NULL,
    column_scores = NULL, stratum_scores = NULL, row_contrasts = NULL,
    column_contrasts = NULL, alternative = "two.sided", data = NULL, ordered = FALSE,
    event = NULL, treatment = NULL, control = NULL)
}
\arguments{
\item{x}{A \code{table}, \code{xtabs}, \code{ftable} or array, whose dimensions after the second are crossed into strata; a formula such as \code{Freq ~ row + column | strata}; a table from \code{\link{pygmh_stratified_table}}; or a vector with each person's row.}
\item{y}{With a vector \code{x}, each person's column, as in \code{mantelhaen.test}. People with an NA are counted as left out.}
\item{z}{With vectors, each person's stratum.}
\item{hypothesis}{\code{"general"}, \code{"row_means"}, \code{"column_means"} or \code{"correlation"}. After a table it may come second.}
\item{...}{Nothing more is taken. Any arguments after this must be named in full.}
\item{row_scores}{A number for each level, by name or in the order that R shows; or \code{"rank"}, \code{"ridit"}, \code{"modridit"}, \code{"logrank"} or \code{"logrank_ties"}. The default is the values of the levels.}
\item{column_scores}{The same for the columns.}
\item{stratum_scores}{The same for ordered strata, such as age bands. Each A_h is multiplied by its stratum's centred score, which tests whether the association changes along them.}
\item{row_contrasts}{A matrix of your own with a contrast in each row, in place of those of the hypothesis.}
\item{column_contrasts}{The same for the columns.}
\item{alternative}{For a test of one contrast, such as the trend test or van Elteren's for two rows: \code{"two.sided"}, or that z is \code{"less"} or \code{"greater"} than 0.}
\item{data}{With a formula, the data frame or table that holds its variables. It may also come second.}
\item{ordered}{Whether the order of text labels is meant, so that they score 1, 2, 3. An ordered factor needs no such word.}
\item{event}{The level or levels of the columns that count as the event, if that is not the first. An outcome such as 0/1, no/yes or FALSE/TRUE gets no estimate without it.}
\item{treatment}{The row level in the numerator, if that is not the first. An exposure such as 0/1 gets no estimate without this or \code{control}.}
\item{control}{The row level in the denominator. Among more than two rows, give \code{treatment} too.}
}
\value{An \code{htest}, which has \link[=pygmh-methods]{methods}. Where a value is NA, \code{note} says why.}
\details{A side that is scored may be continuous, and the cost then follows the people. \code{"row_means"} with \code{column_scores = "modridit"} is van Elteren's test.}
\references{Landis, Heyman and Koch (1978), as equation 1 of Fidalgo and Quintanilla (2018) gives it.}
\examples{
pygmh_gmh_test(HairEyeColor)
pygmh_gmh_test(ncases ~ alcgp + tobgp | agegp, data = esoph, hypothesis = "correlation")
}
