% Written by tools/write_r_package.py, from the docstrings and tools/r_package.toml.
\name{pygmh_detect_dif}
\alias{pygmh_detect_dif}
\title{Find the items that treat equally able people differently by group}
\description{People are matched on their total score, and each item's group x score tables are tested over the levels of that score. This assumes that the items measure one ability, that most of them are free of large DIF, and that people are sampled independently unless \code{design} says how.}
\usage{
pygmh_detect_dif(responses, group, reference, ..., focal = NULL, key = NULL,
    scoring = NULL, match = NULL, by = NULL, design = NULL, missing_codes = NULL,
    omitted = NULL, not_reached = NULL, max_score = NULL, min_score = NULL,
    recode = NULL, reverse = NULL, as_is = NULL, missing = "prorate",
    purification = "median", purify_on = "significance", preset = NULL,
    field_test = NULL, field_test_matching = "with_item", anchor = NULL,
    match_levels = NULL, match_codes = NULL, thick = NULL, alpha = 0.05,
    min_group_size = 50, min_focal_size = NULL, min_total_size = 0,
    delta_thresholds = c(1, 1.5), effect_size_thresholds = c(0.17, 0.25),
    class_rule = NULL, polytomous_class_rule = NULL, review = "B", wording = "test")
}
\arguments{
\item{responses}{A data frame or matrix of people by items, or the result of \code{\link{pygmh_long_responses}}.}
\item{group}{Each person's group. With \code{\link{pygmh_long_responses}}, this, \code{match} and \code{by} are names of columns.}
\item{reference}{The group that the others are compared with.}
\item{...}{Nothing more is taken. Any arguments after this must be named in full.}
\item{focal}{One or several groups. The default is every other group, one at a time.}
\item{key}{The correct answer of each item, by name, for scoring raw answers.}
\item{scoring}{What each value means: a data frame or the path of a file with the columns \code{item}, \code{value} and \code{score}, or a named list such as \code{list("*" = list("1" = 0, "2" = 1, "8" = "omitted"))}.}
\item{match}{An external matching score for each person. There is then no purification.}
\item{by}{A form, language or other value that matched people must share.}
\item{design}{The weights and clusters of a survey. Estimates are then weighted, and standard errors and tests come from its replicates.}
\item{missing_codes}{Values that mean a blank, such as c(7, 9).}
\item{omitted}{Values that get the item's lowest score, which is usually 0.}
\item{not_reached}{Values that count as omitted in the matching score, and stay out of the item's table.}
\item{max_score}{Scores up to this are real, however far apart, and higher ones are refused.}
\item{min_score}{Scores down to this are real, such as -2 on a signed scale, and lower ones are refused.}
\item{recode}{The score of each word or code, as in \code{c(never = 0, rarely = 1)}. A named list of those differs by item.}
\item{reverse}{Items that are worded in reverse, to be turned.}
\item{as_is}{Items whose values are right, although they look like an accident.}
\item{missing}{prorate matches people with a few blanks on an estimate of their score; separate, only with those who have the same blanks; zero takes a blank as omitted; timed does too, but takes those after a person's last answer as not reached; bank is for when each person saw a random part of the items. The default is prorate.}
\item{purification}{How items with DIF leave the matching score: median, stepwise, iterative, two-stage or none. The default is median.}
\item{purify_on}{What two-stage and iterative drop: significance or class_c. The default is significance.}
\item{preset}{naep makes two passes, and drops and reviews only class C and CC items. difr and jmetrik give those programs' classes, with no purification unless it is asked for.}
\item{field_test}{Items that are studied, but are never in the matching score.}
\item{field_test_matching}{What a field-test item is matched on: with_item adds its own score to the operational score, and operational does not. The default is with_item.}
\item{anchor}{The items that form the matching score. There is then no purification.}
\item{match_levels}{Cut the external score into this many levels of equal count. Otherwise whole numbers with up to 150 values stay as they are, and N other scores get sqrt N levels.}
\item{match_codes}{Values of the external score that mean no score, such as -99. The word none says that its other values are all real.}
\item{thick}{Merge neighbouring scores until each level has this many people of each group.}
\item{alpha}{The significance level, for the classes and for purification. The default is 0.05.}
\item{min_group_size}{The matched people that each group needs for a class. The default is 50.}
\item{min_focal_size}{Another such minimum for the focal group alone.}
\item{min_total_size}{The matched people that both groups need together. The default is 0.}
\item{delta_thresholds}{Where classes B and C begin, for items with two scores. The default is c(1, 1.5).}
\item{effect_size_thresholds}{Where classes BB and CC begin, for items with more. The default is c(0.17, 0.25).}
\item{class_rule}{Your own rule for items with two scores, as in measure=smd,b=0.05,c=0.1,test=none.}
\item{polytomous_class_rule}{The same for items with more.}
\item{review}{B lists classes B and C for review, and items with a pattern. C lists class C alone. The default is B.}
\item{wording}{On a questionnaire, a group scores lower or higher, and is not disadvantaged. The default is test.}
}
\value{A data frame with a row for each item and focal group, which has \link[=pygmh-methods]{methods}. The summary comes as a message. \code{\link{pygmh_DifResult}} gives the other tables.}
\details{An item with two scores gets the Mantel-Haenszel test, MH D-DIF and the ETS classes. One with more gets Mantel's test and the standardized mean difference. A flag calls for review, and does not prove bias. A group of fewer than 10 people is only counted.}
\references{Fidalgo, A. M. and Quintanilla Cobian, M. L. (2018). Effect of the ability distribution shape on the generalized Mantel-Haenszel statistics used for DIF detection. Revista Brasileira de Biometria 36(2), 438-452.}
\examples{
data <- read.csv(pygmh_demo_file())
results <- pygmh_detect_dif(data[-(1:2)], data$group, reference = "North")
results[results$dif_class \%in\% c("C-", "C+"), c("item", "delta", "dif_class")]
}
