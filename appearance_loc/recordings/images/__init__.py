"""Image messages and files, decoded only as far as needed."""
