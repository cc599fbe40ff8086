class Error(Exception):
    """Bad input, or a failure of the kernel or the device."""


class Miss(Error, LookupError):
    """Nothing that was tuned serves this problem."""


class OtherDevice(Miss):
    """It was tuned only on another model of device, or for other threads."""


class Stale(Miss):
    """It was tuned from an older text of the kernel."""
