\name{pygmh_demo_file}
\alias{pygmh_demo_file}
\title{A simulated test with known DIF}
\description{
The file has each person's \code{id} and \code{group}, and the scores on \code{Q1} to \code{Q20}.
Q4, Q9 and Q18 were made harder for South, and Q13 easier.
}
\usage{pygmh_demo_file()}
\value{The path of a CSV file.}
\examples{
head(read.csv(pygmh_demo_file()))
}
