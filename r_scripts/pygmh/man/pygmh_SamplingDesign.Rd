% Written by tools/write_r_package.py, from the docstrings and tools/r_package.toml.
\name{pygmh_SamplingDesign}
\alias{pygmh_SamplingDesign}
\title{How a sample was drawn. Pass it as \code{design=} to \code{pygmh_detect_dif} or \code{pygmh_stratified_table}}
\description{Give \code{weight} alone, or with one of \code{replicates}, \code{zone} and \code{half}, or \code{psu}. Every variance is then c sum (theta_r - theta)^2 over replicates r, about the full sample's estimate theta.}
\usage{
pygmh_SamplingDesign(data = NULL, ..., weight = NULL, replicates = NULL,
    replicate_method = NULL, fay = NULL, zone = NULL, half = NULL, psu = NULL,
    design_strata = NULL)
}
\arguments{
\item{data}{A data frame or the result of \code{\link{pygmh_long_responses}}, in which the other arguments may name columns. Without it, each is a vector with a value for each person.}
\item{...}{Nothing more is taken. Any arguments after this must be named in full.}
\item{weight}{Each person's sampling weight. People whose weight is 0 are left out and counted.}
\item{replicates}{The replicate weights, which are whole weights and not factors: a data frame, a matrix, or with \code{data} a list of names or a pattern such as \code{"W_FSTR*"}.}
\item{replicate_method}{With \code{replicates}, \code{"fay"} (PISA), \code{"brr"}, \code{"jk1"} or \code{"jk2"} (NAEP). With \code{zone}, \code{"jk2"} (TIMSS to 2011) or \code{"jk2-full"} (TIMSS from 2015).}
\item{fay}{Fay's factor, if it is not 0.5.}
\item{zone}{The jackknife zone.}
\item{half}{The half of the zone, 0 or 1. A zone's replicate doubles half 1 and drops half 0.}
\item{psu}{The unit that was sampled first, such as the school. It needs no \code{weight}.}
\item{design_strata}{The strata within which those units were sampled. A unit's label need be unique only within its stratum.}
}
\value{The design, to pass as \code{design}.}
\details{Describe the whole sample, even to analyse a part of it. To leave people out, make their group blank: their units then still count toward the variance. With \code{weight} alone, each person is a unit, which understates the variance of a clustered sample.}
\examples{
people <- transform(infert, weight = age / 30)
design <- pygmh_SamplingDesign(people, weight = "weight", psu = "stratum")
pygmh_gmh_test(pygmh_stratified_table(people, "spontaneous", "case", design = design))
}
