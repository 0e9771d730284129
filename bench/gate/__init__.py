"""The regression gate: instruction counts, speed against the twins, and frozen feature values."""
