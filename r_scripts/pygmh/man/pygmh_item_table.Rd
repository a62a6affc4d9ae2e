\name{pygmh_item_table}
\alias{pygmh_item_table}
\title{The stratified table behind an item's result}
\description{It is the two groups by the item's scores, in the strata that hold both groups.}
\usage{pygmh_item_table(results, item, focal = NULL)}
\arguments{
\item{results}{The result of \code{\link{pygmh_detect_dif}}.}
\item{item}{The item's name.}
\item{focal}{The focal group. It may be left out if there is only one.}
}
\value{A \code{pygmh_table}, which has \link[=pygmh-methods]{methods}.}
\examples{
data <- read.csv(pygmh_demo_file())
results <- pygmh_detect_dif(data[3:12], data$group, reference = "North")
pygmh_mh_test(pygmh_item_table(results, "Q4"))
}
