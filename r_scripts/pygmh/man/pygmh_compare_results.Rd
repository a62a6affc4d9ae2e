% Written by tools/write_r_package.py, from the docstrings and tools/r_package.toml.
\name{pygmh_compare_results}
\alias{pygmh_compare_results}
\title{Set another program's numbers beside pygmh's, and find the cause of each difference}
\description{Numbers are paired by their names alone. A rounded one agrees within half a unit of its last decimal, \code{<.0001} is a bound, and full precision agrees within 1e-9 of the value.}
\usage{
pygmh_compare_results(run, theirs, ..., map = NULL, where = NULL, ours = NULL,
    sheet = NULL, out = NULL)
}
\arguments{
\item{run}{pygmh's side: the result of \code{\link{pygmh_summarize_table}} or \code{\link{pygmh_detect_dif}}, one test or estimate, a run's folder, or a table, which stands for its summary. A table or a summary lets the most causes be found.}
\item{theirs}{An \code{htest} or its tidy row, the result of vcdExtra's \code{CMHtest} or difR's \code{difMH}, a data frame, a file such as one of PROC FREQ's ODS tables, or a list of those.}
\item{...}{Nothing more is taken. Any arguments after this must be named in full.}
\item{map}{pygmh's name for each of their columns and labels that has another, as in \code{c(Chisq = "statistic", OR_LL = "odds_ratio.low", Item1 = "Q1")}.}
\item{where}{Conditions that keep some of their rows, as in \code{\link{pygmh_stratified_table}}.}
\item{ours}{The same for pygmh's rows, such as \code{"treatment=high"} or \code{"focal=South"}, where their table does not say which analysis it is.}
\item{sheet}{The worksheet, or the object in an R workspace.}
\item{out}{A new folder for a page to sign, and a record that \code{\link{pygmh_verify_run}} proves again. Both sides must then be files.}
}
\value{A list of \code{ok} and the \code{table} of pairs, which prints every pair and what could not be paired. A difference that has a cause is still a difference.}
\examples{
pygmh_compare_results(UCBAdmissions, mantelhaen.test(UCBAdmissions))
}
