# Times the R peers for speed.py: Rscript peers.R DATA.csv OUTPUT.csv. The first column is the group.

script <- sub("^--file=", "", grep("^--file=", commandArgs(), value = TRUE))
source(file.path(dirname(script), "..", "r_scripts", "difr.R"))
files <- commandArgs(trailingOnly = TRUE)
data <- as.matrix(read.csv(files[1]))
group <- data[, 1]
responses <- data[, -1]

mantelhaen_loop <- function() {
  total <- rowSums(responses)
  stratum <- factor(total, names(which(table(total) > 1)))
  tests <- apply(responses, 2, function(item) mantelhaen.test(table(group, 1 - item, stratum) + 0))
  data.frame(statistic = sapply(tests, `[[`, "statistic"), odds_ratio = sapply(tests, `[[`, "estimate"))
}

timed <- function(peer, call, repeats) {
  times <- numeric(repeats)
  for (k in seq_len(repeats)) times[k] <- system.time(values <- call())[["elapsed"]]
  data.frame(peer, seconds = min(times), values[c("statistic", "odds_ratio")])
}

rows <- timed("a mantelhaen.test loop", mantelhaen_loop, 3)
if (length(missing_packages()) == 0) {
  repeats <- if (nrow(data) > 10000) 1 else 3
  rows <- rbind(rows, timed("difR", function() difr_values(responses, group, FALSE), repeats))
}
write.csv(rows, files[2], row.names = FALSE)
