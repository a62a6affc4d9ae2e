% Written by tools/write_r_package.py, from the docstrings and tools/r_package.toml.
\name{pygmh_plot_item}
\alias{pygmh_plot_item}
\title{Plot both groups' mean scores on one item, with 95\% intervals, by matching score}
\description{Plot both groups' mean scores on one item, with 95\% intervals, by matching score.}
\usage{
pygmh_plot_item(results, item, focal = NULL, ..., file = NULL)
}
\arguments{
\item{results}{The result of \code{\link{pygmh_detect_dif}}. The whole analysis is used, even if you have dropped rows.}
\item{item}{The item's name.}
\item{focal}{The focal group. It may be left out if there is only one.}
\item{...}{Nothing more is taken. Any arguments after this must be named in full.}
\item{file}{A file to save the figure in, such as \code{"Q4.pdf"}.}
}
\value{The Matplotlib figure, invisibly. It is drawn on the current device, or saved in \code{file}.}
\details{Without DIF the lines coincide. The reference group is weighted to the focal group's matching scores, as in \code{smd}. Neighbouring matching scores, and rare item scores, are pooled, so that each point and bar stands for at least 10 people of its group. With a sampling design the means and shares are weighted, and the intervals are approximate: the median design effect widens them. The title describes the item's pattern, if it has one.}
\examples{
data <- read.csv(pygmh_demo_file())
results <- pygmh_detect_dif(data[3:12], data$group, reference = "North")
pygmh_plot_item(results, "Q4")
}
