"""Every tuned constant of the method. `python -m scripts.constants` halves and doubles each.

They are read as `tuning.NAME` where they are used, so that the script can change them.
"""

# Learning the reversible part
REPEATS = 32.0  # contrasts that an octave must hold, for unsettled readings to teach in it
TAILS = 16.0  # degrees of freedom of a contrast's Student t
PRIOR = 0.35  # a weight's standard deviation before the evidence, in the response's own
HYPERPRIOR = 1.0  # how firmly that holds against the evidence, in determined weights
LAG_SEEN = 14.0  # times its length that a record must be, for a lag to need no evidence
LAG_TRIED = 2.0  # times the record's length, up to which a lag may earn its place
EVIDENCE = 4.0  # the chi-square that earns a hidden unit
NEXT_LAG = 2.5  # what the next lag may do, as a multiple of one that had to earn its place
MOST_UNITS = 4  # hidden ones, unless the user asks for more
UNIT_FREEDOM = 0.8  # prior standard deviation of a unit's bias, and of its inputs' weights together
HARMONICS = 6  # of the season, at most
REFIT_GROWTH = 0.15  # by which the record grows between refits

# Reading the movement
WILD = 4.0  # standard deviations beyond which a reading is a spike, or outruns the estimate
ROUGH = 2.2  # times the usual scatter, beyond which readings are trusted less
BASELINE_STEP = 0.8  # share of the baseline's variance that a step in it must explain
TREND = 8.0  # errors by which a trend must stand out, for half of it to be expected
CREEP = 2.0  # variance that slowing creep must explain beyond a trend, as a multiple of what it leaves
RETURNED = 2.5  # standard deviations within which a departure has come back, and so was healthy wander
TREND_EXCUSE = 1.8  # standard errors of the trend, which count towards that
CHANGE = 20.0  # the chi-square of a step, a change of rate or a curve that the estimate follows
SIGNIFICANT = 3.0  # standard errors that make a rate, or show a model's error to be more than chance

# Calling
FOLDS = 10  # parts of the past, each of which is predicted from the others
SPARE = 170.0  # the budget is divided by this, for all the tests and for errors that no past has shown
SHORT = 18.0  # degrees of freedom of the null's Student t, for each reading in the window
PASSING = 1.0  # minutes that a passing load may last: faster readings count as one
BELIEF = 10.0  # degrees of freedom for each reading in the past
LASTING = 0.6  # share of the past's slowest wander that is added to every level's error
FLOOR = 1.5  # times that wander, under which nothing calls
CONDITIONS = 2.0  # the highest power of the conditions' scale that a statistic may follow
TURBULENCE = 0.5  # error of a step while the reversible part makes its usual one, in the step's own
OVERSURE = 1.5  # times what the fit says, that the weights' errors are
NOVELTY = 0.3  # error in wholly new weather, in standard deviations of the reversible part
NOVEL = 0.2  # how far beyond its known range an input is half new, in widths of that
UNSEEN_SLOPE = 0.3  # share of a young or doubtful trend that may be the season
STALE_DRIVER = 2.0  # times its likely error, that the tests allow for a driver in doubt
WIDER = 1.15  # times the past's errors, that the band expects of the future
DWARFS = 3.0  # times what its rate accounts for, that a further step of a moving structure must be
BEND = 2.0  # times the new weather's error, that the response may change by without a call
BACK = 0.4  # share of the size that called, under which the structure is back
CALM = 0.2  # share of the time that it was away, for which it must stay back

# Before there is a model
EARLY_WANDER = 0.5  # variance that the level may walk by from one sample to the next, as a share of the noise's
EARLY_DOUBT = 2.0  # times what the fit says, that the errors of the drivers' slopes are
EARLY_SURE = 5.0  # standard errors that make a rate, which is looked at again and again
EARLY_NEAR = 0.5  # share of the time that it has been speeding up, within which a failure must surely come
EARLY_LARGE = 30.0  # times the noise that it must have moved, for a failure to be forecast
