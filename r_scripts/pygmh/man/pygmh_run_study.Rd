% Written by tools/write_r_package.py, from the docstrings and tools/r_package.toml.
\name{pygmh_run_study}
\alias{pygmh_run_study}
\title{Simulate every cell of a design, and count how often each event happens}
\description{The data are analysed by the code of \code{\link{pygmh_detect_dif}}.}
\usage{
pygmh_run_study(design, ..., workers = NULL, scheduler = NULL, batch_size = NULL,
    on_batch = NULL)
}
\arguments{
\item{design}{The study, from \code{\link{pygmh_read_design}} or \code{\link{pygmh_Design}}.}
\item{...}{Nothing more is taken. Any arguments after this must be named in full.}
\item{workers}{The number of local processes. The default is one for each core.}
\item{scheduler}{The address of a Dask scheduler, to run there instead of on \code{workers}.}
\item{batch_size}{The replications analysed together. The default suits the processor's cache.}
\item{on_batch}{Called after each batch.}
}
\value{A row for each cell and outcome, with the levels of the design's factors, the \code{rate}, and its Monte Carlo standard error \code{se}. A rate is NA if the cell has no item to count.}
\details{Each replication has a seed of its own, so the rates do not depend on the workers or on the size of a batch. The items of one replication are not independent, so \code{se} comes from the differences between replications.}
\examples{
design <- pygmh_Design(replications = 20, conditions = list(items = 10, group_size = c(200, 400)))
pygmh_run_study(design, workers = 1)
}
