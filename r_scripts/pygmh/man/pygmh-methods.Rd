\name{pygmh-methods}
\alias{pygmh-methods}
\alias{confint.pygmh_htest}
\alias{coef.pygmh_dif}
\alias{confint.pygmh_dif}
\alias{plot.pygmh_dif}
\alias{tidy.pygmh_dif}
\title{R's generics for tables and results}
\description{
\tabular{lllll}{
 \tab \bold{Table} \tab \bold{Test or estimate} \tab \bold{Table's summary} \tab \bold{DIF results} \cr
\code{summary} \tab all that fits it \tab that of its table \tab \tab the account in words \cr
\code{plot} \tab a mosaic \tab a forest plot, or a mosaic \tab the same \tab the effects, or an item \cr
\code{coef}, \code{confint} \tab \tab the estimate \tab each estimate \tab each item's effect \cr
\code{as.data.frame} \tab the counts \tab one row \tab the plain rows \tab the plain rows \cr
\code{broom::tidy} \tab \tab one row \tab a row for each \tab a row for each
}
Tidy rows have broom's names, and a column \code{direction} that says what is compared with what.
A forest plot needs an estimate, which for a summary is the odds ratio. \code{as.table} gives a table's counts.
}
\usage{
\method{confint}{pygmh_htest}(object, parm = 1, level = attr(object$conf.int, "conf.level"), ...)

\method{coef}{pygmh_dif}(object, measure = c("delta", "smd"), ...)

\method{confint}{pygmh_dif}(object, parm = TRUE, level = 0.95, measure = c("delta", "smd"), ...)

\method{tidy}{pygmh_dif}(x, conf.level = 0.95, measure = c("delta", "smd"), ...)

\method{plot}{pygmh_dif}(x, item = NULL, ...)
}
\arguments{
\item{object, x}{A result.}
\item{parm}{The names or positions of the estimates.}
\item{level, conf.level}{The level of the intervals. A one-sided result's interval stays one-sided.}
\item{measure}{MH D-DIF, or the standardized mean difference. Below 0, either is against the focal
  group. Its interval uses the normal quantile, or that of t with a sampling design.}
\item{item}{An item to plot, in place of every item's effect.}
\item{...}{For \code{plot}, the arguments of \code{\link{pygmh_plot_effects}} or
  \code{\link{pygmh_plot_item}}.}
}
\section{Saving}{
Tables, designs and results survive \code{saveRDS} into a new session. They print and keep their
numbers with any version of this package, but only the version that made them can compute more from
them. They hold a Python pickle, which can run code, so use only those that you trust.
}
\examples{
odds <- pygmh_common_odds_ratio(~ Gender + Admit | Dept, data = UCBAdmissions)
coef(odds)
confint(odds, level = 0.9)
as.data.frame(odds)
}
