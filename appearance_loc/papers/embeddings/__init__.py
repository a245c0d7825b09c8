"""The 2022 paper's experiment: how well each embedding recovers where frames were taken."""
