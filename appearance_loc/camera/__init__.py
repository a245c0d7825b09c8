"""A picture in, a strip out."""
