"""An adapter for each format whose reference is a PyTorch program (solar/problem/formats.c)."""
