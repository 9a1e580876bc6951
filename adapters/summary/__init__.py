"""One model of a period of monitoring. The screen, the paper, the index, the terminal and the JSON all draw on it."""
