"""The bridge that calls PyTorch functions for solrun. It times and compares nothing."""
