"""Planning a study by simulating and refitting it: `conation.recover` and `conation.power`."""
