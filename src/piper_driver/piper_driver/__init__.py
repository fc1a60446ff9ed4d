"""AgileX Piper arms over CAN: the codec, the driver, and an emulator to prove it against."""
