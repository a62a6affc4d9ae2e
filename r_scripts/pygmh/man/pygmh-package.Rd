\name{pygmh-package}
\alias{pygmh-package}
\alias{pygmh}
\title{Generalized Mantel-Haenszel statistics and differential item functioning}
\description{
Each function calls the Python package of the same name and version, and returns R's own kinds of
object. You need no knowledge of Python: if it is missing, run \code{\link{pygmh_install}()} once.
}
\section{Where to begin}{
\describe{
\item{A stratified table}{\code{\link{pygmh_summarize_table}}, \code{\link{pygmh_mh_test}} and
  \code{\link{pygmh_gmh_test}}}
\item{Items of a test}{\code{\link{pygmh_inspect_items}}, and then \code{\link{pygmh_detect_dif}}}
\item{A record for an audit}{\code{\link{pygmh_write_run}} and \code{\link{pygmh_verify_run}}}
\item{A sample size}{\code{\link{pygmh_power_analysis}}}
}
Results have the usual \link[=pygmh-methods]{methods}, and bad input raises a
\code{\link{pygmh_InputError}}.
}
\examples{
pygmh_mh_test(UCBAdmissions)
}
