"""Design files, and the schedules of trials that they describe."""
