def close(expected, actual, inputs):
    return None if abs(expected - actual).max() < 1e-5 else "y is not 3 x"
