"""Estimation: the Kalman filter, Levenberg-Marquardt, the two learners and the baseline fit."""
