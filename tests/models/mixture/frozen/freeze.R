# Writes the CSV files in this folder: simulated rows, and what R's mclust 6.0.0 makes of them.
# Run it here, as `Rscript freeze.R`. rebmix.npz holds the results of R's rebmix 2.16.0.
suppressMessages(library(mclust))
set.seed(1)
fits <- NULL
for (d in c(3, 8)) {
  cluster <- function(n) {
    matrix(rnorm(n * d), n) %*% matrix(rnorm(d * d), d) + rep(rnorm(d, sd = 2), each = n)
  }
  x <- round(rbind(cluster(120), cluster(80), cluster(100)), 4)
  cuts <- hclass(hc(x, "VVV", use = "SVD"), 1:4)
  write.csv(data.frame(x = x, cut = cuts), sprintf("rows%d.csv", d), row.names = FALSE)
  for (structure in mclust.options("emModelNames")) for (count in 2:4) {
    fit <- me(data = x, modelName = structure, z = unmap(cuts[, count]),
              control = emControl(tol = c(1e-10, 1e-10)))
    free <- nMclustParams(structure, d, count)
    fits <- rbind(fits, data.frame(d, structure, count, free, log_likelihood = fit$loglik))
  }
}
write.csv(fits, "mclust.csv", row.names = FALSE, quote = FALSE)
