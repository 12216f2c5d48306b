"""The search's constants, each with its reason. Lengths are in standard deviations of the inputs, errors in variances
of the target, and work in seconds of a nominal core. `python -m experiments ablation` shows what each part buys.
"""

# The budget
WORK = {10: 0.05, 100: 0.3, 600: 1.0, 2000: 1.3, 20_000: 6.5, 1_000_000: 20.0}  # by rows: where more stops paying
LABELS_WORK = 1.5  # times that for classes, whose search goes on gaining for longer
ROUND_WORK = 4.0  # between reports, and so between checkpoints
CHILDREN = 10  # an island affords at least this many: fewer, longer refinements select too little
FINISHING = (0.33, 0.2)  # the share kept back for distilling an average, and for pruning one champion
ISLAND_WORK = 6.6e-5  # for each row, the least that makes an island worth averaging
MOST_ISLANDS = 16  # an average of more is no better
AVERAGED_ROWS = 60_000  # with more, variance is small, and one long search beats an average of short ones

# Regimes
THREADED_ROWS = 400  # with fewer, threads mostly wait for the interpreter's lock
FEWEST_ROWS = 12  # with fewer, none can be spared to judge a search
FOLDS = 8  # one row in this many is held out
NOISE_FREE = 1e-4  # an error below which there is nothing to average away, and no need for priors
PRECISE = 0.01  # an error below which few genes cannot overfit
ROUGH = 0.4  # nearest neighbours' squared difference, above which the target is taken to be noisy
GENES_PER_ROW = (0.3, 0.05)  # what counts as few genes in a precise fit, and in a noisy one
AUDITED_ROWS = (200, 400)  # with fewer numbers, or labels but the commonest, picking champions flatters them
SAMPLE_ROWS = 6000  # enough to rank candidates, place centres or choose a ridge
WHOLE_PASS_ROWS = 200  # past this, minibatches gain more in a given time

# Fitness
HELD_OUT_SHARE = (0.7, 0.1)  # the training error steadies the rest; the second is for few genes in a precise fit
PARSIMONY = 6.0  # the price of a unit, in rows, on a small table of pure noise
FEW_ROWS = 350  # with more, held-out rows are a surer guide, and that price falls
TILT_COST = (2.0, 0.3)  # a tilt flatters a young network: its price in rows a gene, and the most as a share
GAIN = 0.002  # a relative gain that is more than noise: it resets patience, and is to a mutation's credit
STRIDE = 0.04  # the relative gain that puts off a restart
PAYS = (0.12, 0.035)  # gains in the first half and the second quarter, below which the rest brings 1% in RMSE
TIE = 0.01  # networks whose errors differ by a smaller share cannot be told apart

CLEAR_GAIN = 0.04  # in the MSE: where every student loses more, the champions are kept whole

# Operators
OWN_CROSSOVER = 0.3  # the rate for a user's `mate`, where the method has none
LOG_RADII = (-7.0, 9.0)  # narrower units reach no row, and wider ones are flat
MANY_INPUTS = 40  # with more, a tilt has too many genes, and founders start from the most promising inputs
GROWTH = (0.3, 0.9)  # as a share of the units, so that a few children span all sizes
SHRINKING = (0.15, 2.0)  # in the log of the units: a simple target needs far fewer than the founders have
UNITS_PER_ROW = 0.4  # more only memorise
CANDIDATES = 18  # drawn for each unit that is wanted
SPARSE = 0.75  # the share of them that are narrow along a few axes and flat along the rest, as a tree's leaves are
NARROW = (-1.6, 0.9)  # their log radii
FLAT = 3.2
SKEW = 0.015  # the gain in correlation with a normal distribution that is worth a warp

# Refinement
PRIORS = (2.0, 6.0, 0.3, 60.0)  # precisions around the birth values: centres, own radii, shared radii, the tilt
STEPS = (0.6, 0.3)  # of a centre, in its radii; and of a gene that all units share, whose slope is far steeper
NARROWEST = -5.0  # the least log radius that single precision resolves
SINGLE_RIDGE = 3e-6  # times sqrt(units x rows): five times the rounding of a single-precision Gram matrix
OCCAM = 2.0  # on the evidence's penalty: above 1, because the centres and radii are fitted too
EVIDENCE_STEPS = (18, 72)  # drawn for each child: rough tables favour few, smooth ones many
ADAM_RATE = 0.06
ADAM_EPOCHS = 150  # more overfit
ADAM_PRIOR = 0.15  # the noise of minibatches does part of the priors' work
OVERLAP = 0.04  # the Brier score on few rows at which a classifier's priors double; past it they grow steeply
ADAM_RIDGES = (100.0, 0.3)  # times the error: at the start, since weights that cancel would not survive; and at the end
MARQUARDT_STEPS = (15, 80)  # how many the rows are chosen to allow, and the most
MARQUARDT_GENES = 900  # its steps are cubic in them
MARQUARDT_RIDGE = 3e-3  # times the error: keeps the weights to tens of times the target's spread
MARQUARDT_PRIOR = 5.0  # times the error squared, so that it restrains a noisy fit and vanishes from a precise one
DAMPING = (0.03, 5, 7)  # at first, and its factors after a failure and a success

# Finishing
ADVICE = 5.0  # the power of an adviser's loss by which its say falls, on `FEW_ROWS`
TEAM = (0.95, 0.88)  # the loss of the islands' average, as a share of one champion's: on numbers, and on labels
TEAM_GAIN = 0.4  # the share of the champions' variance by which their held-out error overstates their average's
AKAIKE_GENES = 0.06  # for each row; a student with more fits single rows, which that estimate misses
STUDENT = (0.03, 0.07)  # its priors and its ridge, as shares of a champion's: an average has no noise to guard against
STUDENT_UNITS = 5.0  # the largest network on the front, in typical champions
SHAKEN_ROWS = (6, 8000, 60_000)  # for each real row, and at least and at most: they tie a student down between rows
LOGISTIC_RIDGES = (3.0, 0.3, 0.03, 3e-3, 3e-4)  # tried on held-out rows, where the units stay put
POLISH_SHARE = 0.25  # of the finishing, for refitting the champions on all the rows
