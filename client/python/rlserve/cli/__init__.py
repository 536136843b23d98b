"""`python -m rlserve train`: any Gymnasium environment, against a hosted learner."""
