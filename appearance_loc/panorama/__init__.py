"""Strips, the small panoramas that every frame becomes: their filters and their alignment."""
