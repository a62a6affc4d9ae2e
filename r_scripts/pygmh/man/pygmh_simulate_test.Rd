% Written by tools/write_r_package.py, from the docstrings and tools/r_package.toml.
\name{pygmh_simulate_test}
\alias{pygmh_simulate_test}
\title{Simulate two groups' responses to a test whose DIF is known}
\description{People are independent, each has one ability, and everyone answers every item.}
\usage{
pygmh_simulate_test(items, n_reference, n_focal, ..., dif_items = NULL,
    pattern = "uniform", shift = 0.5, dif_sd = 0, focal_mean = 0, shape = NULL,
    seed = 0)
}
\arguments{
\item{items}{The reference group's items: an \code{\link{pygmh_ItemBank}}, or a list of the results of \code{\link{pygmh_Item}}.}
\item{n_reference}{The size of the reference group, whose mean ability is 0.}
\item{n_focal}{The size of the focal group.}
\item{...}{Nothing more is taken. Any arguments after this must be named in full.}
\item{dif_items}{The positions of the items with DIF, from 1.}
\item{pattern}{See \code{ItemBank.with_dif}.}
\item{shift}{The size of the DIF. A positive one is against the focal group.}
\item{dif_sd}{Gives every item a little DIF as well: a normal shift with mean 0 and this SD.}
\item{focal_mean}{The focal group's mean ability, also called impact.}
\item{shape}{The shape of both groups' abilities. The default is normal.}
\item{seed}{The same seed gives the same data.}
}
\value{A list of \code{responses} and \code{group}, which are ready for \code{\link{pygmh_detect_dif}}.}
\details{\code{shift} and \code{dif_sd} are in the units of b. A Rasch item's delta is -2.35 times its shift.}
\examples{
test <- pygmh_simulate_test(pygmh_ItemBank(10), 1000, 1000, dif_items = 3, shift = 1)
coef(pygmh_detect_dif(test$responses, test$group, reference = "reference"))
}
