"""Feature families with named columns, for ``extract`` and as scikit-learn transformers."""
