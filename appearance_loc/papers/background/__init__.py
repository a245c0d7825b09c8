"""The 2002 paper's surveillance use: what a standing camera would see without people."""
