/* What only NVIDIA's management library knows about a GPU. Nothing here changes a setting. */
#pragma once

/* The highest SM clock in MHz of the GPU at a PCI address, or 0 if NVML cannot say. */
int nvml_top_mhz(const char *pci_bus_id);
