% Written by tools/write_r_package.py, from the docstrings and tools/r_package.toml.
\name{pygmh_stratified_table}
\alias{pygmh_stratified_table}
\title{Count rows of data into a table that every test and estimator accepts}
\description{Count rows of data into a table that every test and estimator accepts.}
\usage{
pygmh_stratified_table(data, row, column, strata = NULL, ..., weight = NULL,
    treatment = NULL, control = NULL, event = NULL, row_order = NULL,
    column_order = NULL, where = NULL, blank_is_no = FALSE, id = NULL,
    fractional_counts = FALSE, sampling_weight = NULL, design = NULL, reference = NULL)
}
\arguments{
\item{data}{A data frame with a row for each person, or for each counted combination.}
\item{row}{The variable on the rows, usually the group or arm.}
\item{column}{The variable on the columns, usually the response. It may be continuous.}
\item{strata}{One or several variables. Each crossing that occurs is a stratum.}
\item{...}{Nothing more is taken. The arguments after this must be named in full.}
\item{weight}{The column of counts, for counted rows. It is not for a survey's weights.}
\item{treatment}{The level in the numerator of every ratio: row 1.}
\item{control}{The level in the denominator: row 2. With \code{treatment}, other arms are left out. Without it, \code{\link{pygmh_summarize_table}} compares each other arm with this one.}
\item{event}{The level, or a list of levels, whose odds and risks are compared: column 1. All other levels become column 2.}
\item{row_order}{The row levels from lowest to highest, for text labels.}
\item{column_order}{The same for the columns. An ordered categorical needs neither.}
\item{where}{Conditions that a row must all meet, as \code{list(FASFL = "Y", VISIT = c(4, 8))} or as \code{c("DTYPE!=LOCF", "AGE>=65")}.}
\item{blank_is_no}{Count a blank response as not having the event.}
\item{id}{The column that names the subject. One who would be counted twice is refused.}
\item{fractional_counts}{Accept counts in \code{weight} that are not whole.}
\item{sampling_weight}{Each person's weight in a survey that has no other design.}
\item{design}{A survey's \code{\link{pygmh_SamplingDesign}}, made from the same rows.}
\item{reference}{Refused, since it could mean either \code{treatment} or \code{control}.}
}
\value{A \code{pygmh_table}, which has \link[=pygmh-methods]{methods}. It counts the people who are in no cell, such as those with an NA.}
\details{Levels are sorted. Where that puts a level such as 0, "no" or False first, ratios and differences are withheld: for the columns until \code{event} is given, and for the rows until \code{treatment} or \code{control} is.}
\examples{
cases <- pygmh_stratified_table(infert, "education", "case", "parity", event = 1,
                                treatment = "12+ yrs", control = "6-11yrs")
pygmh_common_odds_ratio(cases)
}
