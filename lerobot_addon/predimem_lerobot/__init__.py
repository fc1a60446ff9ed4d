"""PrediMem in LeRobot's environment, which has another Python and cannot import `predimem`."""
