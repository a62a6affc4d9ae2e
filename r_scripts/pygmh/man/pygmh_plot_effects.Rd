% Written by tools/write_r_package.py, from the docstrings and tools/r_package.toml.
\name{pygmh_plot_effects}
\alias{pygmh_plot_effects}
\title{Plot every item's effect with its 95\% interval, over the bands of the classes}
\description{Plot every item's effect with its 95\% interval, over the bands of the classes.}
\usage{
pygmh_plot_effects(results, focal = NULL, ..., file = NULL)
}
\arguments{
\item{results}{The result of \code{\link{pygmh_detect_dif}}. The whole analysis is used, even if you have dropped rows.}
\item{focal}{The focal group. It may be left out if there is only one.}
\item{...}{Nothing more is taken. Any arguments after this must be named in full.}
\item{file}{A file to save the figure in, such as \code{"Q4.pdf"}.}
}
\value{The Matplotlib figure, invisibly. It is drawn on the current device, or saved in \code{file}.}
\details{A class rests on the test as well as on the size, so a class A item can lie in a shaded band. A few very wide intervals may run off the plot. Past 720 items of one kind, the items are numbered and not named.}
\examples{
data <- read.csv(pygmh_demo_file())
results <- pygmh_detect_dif(data[3:12], data$group, reference = "North")
pygmh_plot_effects(results)
}
