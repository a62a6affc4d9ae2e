% Written by tools/write_r_package.py, from the docstrings and tools/r_package.toml.
\name{pygmh_summarize_table}
\alias{pygmh_summarize_table}
\title{The Cochran-Mantel-Haenszel tests, and the estimates that fit the table}
\description{Two arms and two responses get rates, ratios and differences. An ordered response gets van Elteren's test and two effect sizes. With a control, each other arm is also analysed against it, as if the data held only those two. An option that no table can honour is refused.}
\usage{
pygmh_summarize_table(x, y = NULL, z = NULL, ..., event = NULL, treatment = NULL,
    control = NULL, row_scores = NULL, column_scores = NULL, conventions = NULL,
    confidence_level = 0.95, intervals = NULL, rate_interval = "clopper_pearson",
    margin = NULL, alternative = "two.sided", exact = FALSE, zelen = FALSE,
    resamples = NULL, seed = 0, zero_correction = NULL, data = NULL, ordered = FALSE,
    conf.level = NULL)
}
\arguments{
\item{x}{A \code{table}, \code{xtabs}, \code{ftable} or array, whose dimensions after the second are crossed into strata; a formula such as \code{Freq ~ row + column | strata}; a table from \code{\link{pygmh_stratified_table}}; or a vector with each person's row.}
\item{y}{With a vector \code{x}, each person's column, as in \code{mantelhaen.test}. People with an NA are counted as left out.}
\item{z}{With vectors, each person's stratum.}
\item{...}{Nothing more is taken. Any arguments after this must be named in full.}
\item{event}{The level or levels of the columns that count as the event, if that is not the first. An outcome such as 0/1, no/yes or FALSE/TRUE gets no estimate without it.}
\item{treatment}{The row level in the numerator, if that is not the first. An exposure such as 0/1 gets no estimate without this or \code{control}.}
\item{control}{The row level in the denominator. Among more than two rows, give \code{treatment} too.}
\item{row_scores}{A number for each level, by name or in the order that R shows; or \code{"rank"}, \code{"ridit"}, \code{"modridit"}, \code{"logrank"} or \code{"logrank_ties"}. The default is the values of the levels.}
\item{column_scores}{The same for the columns.}
\item{conventions}{Give what a peer prints: sas for PROC FREQ, or r for mantelhaen.test.}
\item{confidence_level}{Python's name for \code{conf.level}.}
\item{intervals}{For the risk difference: wald, mn, binomial, newcombe, klingenberg, summary_score. The first is the main result.}
\item{rate_interval}{For each arm's rate: clopper_pearson, wald or wilson. The default is clopper_pearson.}
\item{margin}{Test the risk difference against this signed proportion, such as -0.1.}
\item{alternative}{For that test: two-sided, less or greater. The default is two-sided.}
\item{exact}{Add the exact test of a 2 x 2 table.}
\item{zelen}{Add Zelen's exact test of equal odds ratios.}
\item{resamples}{Add Monte Carlo p-values from this many tables.}
\item{seed}{The seed of those tables. The default is 0.}
\item{zero_correction}{For logit estimates, what to add to a stratum with a zero cell. SAS adds 0.5.}
\item{data}{With a formula, the data frame or table that holds its variables. It may also come second.}
\item{ordered}{Whether the order of text labels is meant, so that they score 1, 2, 3. An ordered factor needs no such word.}
\item{conf.level}{The level of every interval. The default is 0.95.}
}
\value{A data frame of tidy rows, which prints as a report until you subset or change it, and has \link[=pygmh-methods]{methods}. A result that is undefined or withheld is a row with NA and a \code{note}.}
\examples{
pygmh_summarize_table(~ Gender + Admit | Dept, data = UCBAdmissions)
}
