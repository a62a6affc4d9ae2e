% Written by tools/write_r_package.py, from the docstrings and tools/r_package.toml.
\name{pygmh_plot_score_distributions}
\alias{pygmh_plot_score_distributions}
\title{Plot how each group's people are spread over the final matching score}
\description{Plot how each group's people are spread over the final matching score.}
\usage{
pygmh_plot_score_distributions(results, focal = NULL, ..., file = NULL)
}
\arguments{
\item{results}{The result of \code{\link{pygmh_detect_dif}}. The whole analysis is used, even if you have dropped rows.}
\item{focal}{The focal group. It may be left out if there is only one.}
\item{...}{Nothing more is taken. Any arguments after this must be named in full.}
\item{file}{A file to save the figure in, such as \code{"Q4.pdf"}.}
}
\value{The Matplotlib figure, invisibly. It is drawn on the current device, or saved in \code{file}.}
\details{Neighbouring scores are pooled, so that each point stands for at least 10 people. A difference between the lines may come from ability, or from DIF that runs through the whole test, which matching cannot see. With a sampling design the shares are weighted.}
\examples{
data <- read.csv(pygmh_demo_file())
results <- pygmh_detect_dif(data[3:12], data$group, reference = "North")
pygmh_plot_score_distributions(results)
}
