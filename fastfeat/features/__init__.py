"""Feature families, as scikit-learn transformers with named columns."""
