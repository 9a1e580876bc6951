import scipy.linalg  # noqa: F401  # its BLAS must be loaded before its threads can be limited
