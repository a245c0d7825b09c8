"""Learning another camera than the map's, by holding a few of its pictures against the map."""
