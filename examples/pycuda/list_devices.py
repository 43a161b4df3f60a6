"""Counts the devices, and reads each one's compute capability from its attributes."""

import pycuda.driver as drv

drv.init()
print(f"Devices: {drv.Device.count()}")
for ordinal in range(drv.Device.count()):
    device = drv.Device(ordinal)
    attributes = {str(name): value for name, value in device.get_attributes().items()}
    major, minor = attributes["COMPUTE_CAPABILITY_MAJOR"], attributes["COMPUTE_CAPABILITY_MINOR"]
    print(f"{ordinal}: {device.name()}, compute capability {major}.{minor}")
