% Written by tools/write_r_package.py, from the docstrings and tools/r_package.toml.
\name{pygmh_explain}
\alias{pygmh_explain}
\title{Show how \code{pygmh_gmh_test}, with the same arguments, reaches its result}
\description{Each stratum's counts and margins are followed by their expectation m, their covariance V, the contrasts A, and the stratum's share of G and W. The sums then give Q = G' W^- G and its p-value.}
\usage{
pygmh_explain(x, y = NULL, z = NULL, hypothesis = "general", ..., row_scores = NULL,
    column_scores = NULL, stratum_scores = NULL, row_contrasts = NULL,
    column_contrasts = NULL, max_strata = 4, max_size = 16, fractions = FALSE,
    data = NULL, ordered = FALSE, event = NULL, treatment = NULL, control = NULL)
}
\arguments{
\item{x}{A \code{table}, \code{xtabs}, \code{ftable} or array, whose dimensions after the second are crossed into strata; a formula such as \code{Freq ~ row + column | strata}; a table from \code{\link{pygmh_stratified_table}}; or a vector with each person's row.}
\item{y}{With a vector \code{x}, each person's column, as in \code{mantelhaen.test}. People with an NA are counted as left out.}
\item{z}{With vectors, each person's stratum.}
\item{hypothesis}{\code{"general"}, \code{"row_means"}, \code{"column_means"} or \code{"correlation"}. After a table it may come second.}
\item{...}{Nothing more is taken. Any arguments after this must be named in full.}
\item{row_scores}{A number for each level, by name or in the order that R shows; or \code{"rank"}, \code{"ridit"}, \code{"modridit"}, \code{"logrank"} or \code{"logrank_ties"}. The default is the values of the levels.}
\item{column_scores}{The same for the columns.}
\item{stratum_scores}{As in \code{\link{pygmh_gmh_test}}.}
\item{row_contrasts}{A matrix of your own with a contrast in each row, in place of those of the hypothesis.}
\item{column_contrasts}{The same for the columns.}
\item{max_strata}{The most strata to show, or NULL for all. The sums always include them all.}
\item{max_size}{The most rows and columns to show of a matrix, or NULL for all. The default shows every matrix of a 4 x 4 table whole.}
\item{fractions}{Work in exact fractions, for a table of up to 16 cells and 30 strata.}
\item{data}{With a formula, the data frame or table that holds its variables. It may also come second.}
\item{ordered}{Whether the order of text labels is meant, so that they score 1, 2, 3. An ordered factor needs no such word.}
\item{event}{The level or levels of the columns that count as the event, if that is not the first. An outcome such as 0/1, no/yes or FALSE/TRUE gets no estimate without it.}
\item{treatment}{The row level in the numerator, if that is not the first. An exposure such as 0/1 gets no estimate without this or \code{control}.}
\item{control}{The row level in the denominator. Among more than two rows, give \code{treatment} too.}
}
\value{A list of the steps as \code{text}, which it prints, and as \code{latex}.}
\details{Scores and contrasts are shown as they were given. \code{result.A} has them centred in each stratum, which keeps digits and changes neither G nor W. With a sampling design, the replicates' covariance takes the place of V, and the p-value comes from F.}
\references{The matrix form is that of Fidalgo and Quintanilla (2018), which the course follows.}
\examples{
pygmh_explain(UCBAdmissions[, , 1:2])
}
