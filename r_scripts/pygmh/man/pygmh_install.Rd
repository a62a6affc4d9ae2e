\name{pygmh_install}
\alias{pygmh_install}
\alias{pygmh_available}
\title{Install or find the Python package}
\description{
\code{pygmh_install} puts the Python package that matches this one into an environment of its own,
under \code{tools::R_user_dir("pygmh")}. It replaces what an earlier call put there for this
version. \code{pygmh_available} says whether the functions of this package can run.
}
\usage{
pygmh_install(source = NULL, python = NULL)

pygmh_available()
}
\arguments{
\item{source}{The folder of a clone of pygmh, a git URL that may end in \code{@} and a tag, or a
  wheel. The default is the clone or the commit that this R package was installed from. pygmh is
  not on PyPI, so a name is refused. The libraries that it needs do come from there.}
\item{python}{The Python, of 3.11 or later, that the environment is made from. The default is one
  that reticulate finds, or else one that it installs.}
}
\value{
\code{pygmh_install} returns the path of the environment's Python, invisibly.
\code{pygmh_available} returns \code{TRUE} or \code{FALSE}.
}
\details{
Python starts at the first call that needs it. If Python is running already, or
you have chosen one with \env{RETICULATE_PYTHON} or
\code{reticulate::use_python}, that one is used. Otherwise the Python that reticulate finds is
used if it has this version of pygmh, and failing that the environment of \code{pygmh_install}.

Any other version of pygmh is refused, with an error of class \code{pygmh_PythonError}.
}
\examples{
if (!pygmh_available() && interactive()) pygmh_install()
}
