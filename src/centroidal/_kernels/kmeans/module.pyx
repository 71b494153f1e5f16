"""The k-means kernels. Each included file has one job, and uses only those before it."""

cimport cython
from libc.float cimport FLT_MAX
from libc.math cimport INFINITY, exp, frexp, ldexp, log
from libc.stdint cimport uintptr_t
from libc.stdlib cimport free, malloc, realloc
from libc.string cimport memcmp
from libcpp.algorithm cimport nth_element, partial_sort, sort, swap_ranges, upper_bound
from libcpp.utility cimport pair

from centroidal._kernels.fitted import Fitted

include "../loader.pxi"
include "random.pxi"
include "copies.pxi"
include "distance.pxi"
include "nearest.pxi"
include "points.pxi"

# Nearest centres for few columns
include "zorder.pxi"
include "boxes.pxi"
include "box_finder.pxi"

# Nearest centres in low precision, certified
include "frame.pxi"
include "lanes.pxi"
include "lane_finder.pxi"
include "screened.pxi"
include "dense_screen.pxi"
include "sparse_screen.pxi"
include "grouping.pxi"
include "panels.pxi"
include "screen_finder.pxi"
include "screen_survey.pxi"

# Nearest centres for few rows
include "few_rows.pxi"
include "few_entries.pxi"

# Lloyd's algorithm
include "history.pxi"
include "clusters.pxi"
include "partition.pxi"
include "reseeding.pxi"
include "descent.pxi"

# Better optima
include "seeding.pxi"
include "hartigan.pxi"
include "finalists.pxi"
include "swaps.pxi"
include "line.pxi"

# What Python calls
include "routes.pxi"
include "labelling.pxi"
include "sampling.pxi"
include "transform.pxi"
include "steps.pxi"
include "minibatch.pxi"
include "fitting.pxi"
include "remote.pxi"
