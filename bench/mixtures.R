# R's side of bench/mixtures.py: Rscript mixtures.R speed|likelihood TABLE.csv. Prints CSV.
suppressMessages({library(mclust); library(mda)})
arguments <- commandArgs(trailingOnly = TRUE)
table <- read.csv(arguments[2])
table$label <- factor(table$label)
x <- as.matrix(table[names(table) != "label"])
set.seed(0)

if (arguments[1] == "speed") {
  seconds <- system.time(fit <- MclustDA(x, table$label, G = 1:5, verbose = FALSE))[["user.self"]]
  cat("mclust", seconds, mean(predict(fit)$classification != table$label), sep = ",", fill = TRUE)
  seconds <- min(replicate(20, system.time(mda(label ~ ., table), gcFirst = FALSE)[["user.self"]]))
  error <- mean(predict(mda(label ~ ., table), table) != table$label)
  cat("mda", seconds, error, sep = ",", fill = TRUE)
} else {
  for (label in levels(table$label)) {
    rows <- x[table$label == label, ]
    cuts <- hclass(hc(rows, "VVV", use = "SVD"), 1:5)
    for (structure in mclust.options("emModelNames")) for (count in 2:5) {
      fit <- me(data = rows, modelName = structure, z = unmap(cuts[, count]))
      cat(label, structure, count, format(fit$loglik, digits = 12), sep = ",", fill = TRUE)
    }
  }
}
