"""From drivers to a prediction: features, the network and the noise."""
