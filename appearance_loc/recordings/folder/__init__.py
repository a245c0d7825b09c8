"""A folder of images with its poses.csv."""
