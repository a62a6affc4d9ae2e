% Written by tools/write_r_package.py, from the docstrings and tools/r_package.toml.
\name{pygmh_Design}
\alias{pygmh_Design}
\title{The design of a simulation study}
\description{Its arguments are the keys of a design file, which the manual's page on studies describes.}
\usage{
pygmh_Design(..., version = 2, title = "Simulation study", replications = 1000,
    seed = 0, alpha = 0.05, test = NULL, dif_items = NULL, anchor = NULL, shapes = NULL,
    conditions = NULL, analysis = NULL, layout = NULL, published = NULL)
}
\arguments{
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
\examples{
pygmh_Design(replications = 20, conditions = list(items = 10, group_size = c(200, 400)))
}
