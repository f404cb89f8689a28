/* A stand-in for NVML, whose GPU can pass the boost clock that the mock driver reports. */
int nvmlInit_v2(void);
int nvmlShutdown(void);
int nvmlDeviceGetHandleByPciBusId_v2(const char *bus_id, const void **device);
int nvmlDeviceGetMaxClockInfo(const void *device, int clock, unsigned *mhz);

int nvmlInit_v2(void)
{
    return 0;
}

int nvmlShutdown(void)
{
    return 0;
}

int nvmlDeviceGetHandleByPciBusId_v2(const char *bus_id, const void **device)
{
    *device = bus_id;
    return bus_id[0] == '\0';
}

int nvmlDeviceGetMaxClockInfo(const void *device, int clock, unsigned *mhz)
{
    *mhz = 1980;
    return !device || clock != 1;
}
