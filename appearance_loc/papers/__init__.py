"""The two papers' own experiments, as commands."""
