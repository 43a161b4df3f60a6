"""The workloads that the CPU device is measured on."""
