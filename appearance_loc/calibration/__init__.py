"""A drive in, a camera out."""
