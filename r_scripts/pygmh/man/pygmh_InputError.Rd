\name{pygmh_InputError}
\alias{pygmh_InputError}
\title{The condition for bad input}
\description{Its message names the cause and the remedy, in the arguments of this package.}
\usage{pygmh_InputError(...)}
\arguments{\item{...}{The pieces of the message.}}
\value{An error condition of class \code{pygmh_InputError}.}
\examples{
tryCatch(pygmh_gmh_test(HairEyeColor, "correlation"), pygmh_InputError = conditionMessage)
}
