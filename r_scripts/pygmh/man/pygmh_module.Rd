\name{pygmh_module}
\alias{pygmh_module}
\title{The Python package itself}
\description{
For what has no function here. Results also keep Python's own object, in their attribute
\code{"python"}.
}
\usage{pygmh_module(name = "pygmh")}
\arguments{\item{name}{A Python module.}}
\value{The module. \code{reticulate::py_to_r} converts its values.}
\examples{
pygmh_module()$`__version__`
reticulate::py_to_r(attr(pygmh_gmh_test(UCBAdmissions), "python")$W)
}
