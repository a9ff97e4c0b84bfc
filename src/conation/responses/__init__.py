"""Response rules: from a learner's signals to a choice, or to a measured amount."""
