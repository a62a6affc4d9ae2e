% Written by tools/write_r_package.py, from the docstrings and tools/r_package.toml.
\name{pygmh_stratified_table}
\alias{pygmh_stratified_table}
\title{Count rows of data into a table that every test and estimator accepts}
\description{Count rows of data into a table that every test and estimator accepts.}
\usage{
pygmh_stratified_table(data, row, column, strata = NULL, ..., weight = NULL,
    fractional_counts = FALSE, treatment = NULL, control = NULL, event = NULL,
    blank_is_no = FALSE, row_order = NULL, column_order = NULL, where = NULL, id = NULL,
    sampling_weight = NULL, design = NULL)
}
\arguments{
\item{data}{A data frame with a row for each person, or for each counted combination.}
\item{row}{The variable on the rows, usually the group or arm.}
\item{column}{The variable on the columns, usually the response. It may be continuous.}
\item{strata}{One or several variables. Each crossing that occurs is a stratum.}
\item{...}{Nothing more is taken. Any arguments after this must be named in full.}
\item{weight}{The column of counts, for counted rows. It is not for a survey's weights.}
\item{fractional_counts}{Accept counts that are not whole.}
\item{treatment}{The arm in the numerator of every ratio: row 1.}
\item{control}{The arm in the denominator: row 2. With a treatment, other arms are left out. Without one, the summary compares each other arm with it.}
\item{event}{The responses whose risk is compared: column 1. All others are column 2.}
\item{blank_is_no}{Count a blank response as not having the event.}
\item{row_order}{The row levels from lowest to highest.}
\item{column_order}{The same for the columns.}
\item{where}{Conditions that a row must all meet, as \code{list(FASFL = "Y", VISIT = c(4, 8))} or as \code{c("DTYPE!=LOCF", "AGE>=65")}.}
\item{id}{The subject. One who would be counted twice is refused.}
\item{sampling_weight}{Each person's weight, in a survey that has no other design.}
\item{design}{A survey's \code{\link{pygmh_SamplingDesign}}, made from the same rows.}
}
\value{A \code{pygmh_table}, which has \link[=pygmh-methods]{methods}. It counts the people who are in no cell, such as those with an NA.}
\details{Levels are sorted. Where that puts a level such as 0, "no" or FALSE first, ratios and differences are withheld: for the columns until \code{event} is given, and for the rows until \code{treatment} or \code{control} is. An ordered categorical declares its own order.

\code{where} takes one condition, a list, or a named list such as \code{list(FASFL = "Y", VISIT = c(4, 8))}.}
\examples{
cases <- pygmh_stratified_table(infert, "education", "case", "parity", event = 1,
                                treatment = "12+ yrs", control = "6-11yrs")
pygmh_common_odds_ratio(cases)
}
