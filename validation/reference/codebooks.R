# Invented data with value labels and missing values, as R's users import and save them.
# Rscript codebooks.R, run here with R 4.5.3, haven 2.5.5, foreign 0.8.91 and bit64 4.8.6.
library(haven)
groups <- c(North = 1, South = 2, Other = 3, Other = 4, Omitted = 9)

spss <- data.frame(
  group = labelled_spss(c(1, 2, 3, 4, 5, 9), groups, na_values = 9),
  site = labelled_spss(c("n", "n", "s", "s", "x", "X"), c(Nord = "n", Sud = "s"), na_values = "x"),
  Q1 = labelled_spss(c(0, 1, 8, 9, 1, NA), c(wrong = 0, right = 1, Skipped = 8), na_values = 8:9),
  Q2 = labelled_spss(c(0, 96, 97, 98, 99, 7), na_values = 7, na_range = c(97, 99)),
  Q3 = labelled_spss(c(-9, -1, 0, 1, 2, 9), na_values = 9, na_range = c(-Inf, -1)),
  Q4 = labelled_spss(c(0, 1, 2, 7, 8, 99), na_range = c(7, Inf))
)
sav <- tempfile(fileext = ".sav")
write_sav(spss, sav)
haven_spss <- read_sav(sav, user_na = TRUE)
foreign_factors <- suppressWarnings(foreign::read.spss(sav))
foreign_codes <- foreign::read.spss(sav, use.value.labels = FALSE)
foreign_frame <- foreign::read.spss(sav, use.value.labels = FALSE, to.data.frame = TRUE)

stata <- data.frame(
  group = labelled(c(1, 2, 3, 4, 5, tagged_na("a")), c(groups[1:4], Omitted = tagged_na("a"))),
  Q1 = c(0, 1, tagged_na("a"), tagged_na("b"), 1, NA)
)
dta <- tempfile(fileext = ".dta")
write_dta(stata, dta)
haven_stata <- read_dta(dta)
sas <- data.frame(group = "North", Q1 = c(0, 1, tagged_na("A"), tagged_na("B"), 1, NA))
suppressWarnings(write_sas(sas, "codebooks.sas7bdat"))
haven_sas <- read_sas("codebooks.sas7bdat")

base <- data.frame(
  group = addNA(factor(c("South", NA, "North"), c("South", "North"))),
  school = bit64::as.integer64(c("9007199254740993", NA, "7")),
  town = c(iconv("S\u00fcd", "UTF-8", "latin1"), "S\u00fcd", NA),
  Q1 = c(FALSE, TRUE, TRUE)
)
answers <- cbind(group = c("North", "South", NA), Q1 = c("A", "B", "C"))
study <- list(data = data.frame(group = c("North", "South")), year = 2026)
study$data$Q <- cbind(a = 0:1, b = 2:3)
model <- lm(Q1 ~ 1, stata)
save(
  haven_spss, foreign_factors, foreign_codes, foreign_frame, haven_stata, haven_sas,
  base, answers, study, model,
  file = "codebooks.RData"
)
