% Written by tools/write_r_package.py, from the docstrings and tools/r_package.toml.
\name{pygmh_Item}
\alias{pygmh_Item}
\title{One item's parameters. Every model's logit is \code{scale * a * (ability - b)}}
\description{One item's parameters. Every model's logit is \code{scale * a * (ability - b)}.}
\usage{
pygmh_Item(..., model, b, a = 1, c = 0, scale = 1)
}
\arguments{
\item{...}{Nothing more is taken. Any arguments after this must be named in full.}
\item{model}{\code{"rasch"}, \code{"2pl"} or \code{"3pl"} for scores of 0 and 1. For scores from 0 to the number of b's, \code{"partial_credit"}, whose logits compare neighbouring scores, or \code{"graded"}, whose logits are those of reaching each score.}
\item{b}{The difficulty, the partial credit steps or the rising graded thresholds.}
\item{a}{The slope. A Rasch item's is 1.}
\item{c}{The chance of a right guess, for the 3PL.}
\item{scale}{1.7 gives the normal metric.}
}
\value{The item, for \code{\link{pygmh_ItemBank}}, \code{\link{pygmh_simulate_test}} or \code{\link{pygmh_power_analysis}}.}
\examples{
pygmh_Item(model = "2pl", a = 1.2, b = 0.5)
}
