% Written by tools/write_r_package.py, from the docstrings and tools/r_package.toml.
\name{pygmh_stratified_tables}
\alias{pygmh_stratified_tables}
\title{One table for each visit or endpoint, which \code{pygmh_summarize_table} takes all at once}
\description{One table for each visit or endpoint, which \code{\link{pygmh_summarize_table}} takes all at once.}
\usage{
pygmh_stratified_tables(data, row, column, strata = NULL, ..., by, weight = NULL,
    fractional_counts = FALSE, treatment = NULL, control = NULL, event = NULL,
    blank_is_no = FALSE, row_order = NULL, column_order = NULL, where = NULL, id = NULL,
    sampling_weight = NULL, design = NULL)
}
\arguments{
\item{data}{A data frame with a row for each person, or for each counted combination.}
\item{row}{As in \code{\link{pygmh_stratified_table}}.}
\item{column}{As in \code{\link{pygmh_stratified_table}}.}
\item{strata}{As in \code{\link{pygmh_stratified_table}}.}
\item{...}{Nothing more is taken. Any arguments after this must be named in full.}
\item{by}{One or several variables. Each crossing that occurs is analysed apart.}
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
\value{A list of tables under their descriptions, which \code{\link{pygmh_summarize_table}} takes whole.}
\examples{
people <- as.data.frame(Titanic)
by_age <- pygmh_stratified_tables(people, "Sex", "Survived", "Class", by = "Age",
                                  weight = "Freq", event = "Yes")
coef(summary(by_age))
}
