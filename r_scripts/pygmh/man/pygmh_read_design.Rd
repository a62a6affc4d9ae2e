% Written by tools/write_r_package.py, from the docstrings and tools/r_package.toml.
\name{pygmh_read_design}
\alias{pygmh_read_design}
\title{Read and check the design of a simulation study}
\description{Each further argument replaces that key of the file, whole.}
\usage{
pygmh_read_design(study, ..., version = NULL, title = NULL, replications = NULL,
    seed = NULL, alpha = NULL, test = NULL, dif_items = NULL, anchor = NULL,
    shapes = NULL, conditions = NULL, analysis = NULL, layout = NULL, published = NULL)
}
\arguments{
\item{study}{A design file, or a paper's design: \code{"fidalgo-quintanilla"} or \code{"khalid"}.}
\item{...}{Nothing more is taken. Any arguments after this must be named in full.}
\item{version}{The version of the design's format.}
\item{title}{The heading of the study's report.}
\item{replications}{The data sets simulated for each cell.}
\item{seed}{The same seed gives the same rates.}
\item{alpha}{The significance level.}
\item{test}{A list of fixed items, each from \code{\link{pygmh_Item}}.}
\item{dif_items}{The positions of the items with DIF, from 1.}
\item{anchor}{The positions of the items that form the matching score.}
\item{shapes}{A named list of shapes of abilities, each from \code{\link{pygmh_Shape}}.}
\item{conditions}{A named list of what is simulated, such as \code{items}, \code{group_size} and \code{shift}. Several values make a factor.}
\item{analysis}{A named list of how it is analysed, such as \code{purification} and \code{measure}.}
\item{layout}{A named list of how the report lays the factors out.}
\item{published}{A CSV file of printed rates to compare with.}
}
\value{The design, for \code{\link{pygmh_run_study}}.}
\details{Where the design names no purification and no \code{anchor}, version 2 means \code{median} and version 1 means \code{stepwise}. A file with no \code{version} line is of version 1.}
\examples{
pygmh_read_design("khalid", replications = 10)$title
}
