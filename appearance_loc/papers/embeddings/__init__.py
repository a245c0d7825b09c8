"""The 2022 paper's experiment: how well each embedding recovers where frames were taken."""

# Here, so that the command's help can name them without loading any library.
COMPUTED = ("grey", "edges", "vlad")
DEFAULT_MODEL = "facebook/dinov2-small"
