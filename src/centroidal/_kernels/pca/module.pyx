"""The PCA kernels. They read rows as stored: a shift is an argument, and gains are folded into matrices."""

include "../loader.pxi"
include "patches.pxi"
include "columns.pxi"
