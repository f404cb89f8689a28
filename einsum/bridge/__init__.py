"""Records the ATen operators that a PyTorch reference calls, without computing or counting."""
