# SplitMix64 (Steele, Lea and Flood): one word of state, so every restart can cheaply have a stream of its own.


cdef inline uint64_t next_random(uint64_t* state) noexcept nogil:
    state[0] += 0x9e3779b97f4a7c15ULL
    cdef uint64_t bits = state[0]
    bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9ULL
    bits = (bits ^ bits >> 27) * 0x94d049bb133111ebULL
    return bits ^ bits >> 31


cdef inline double uniform(uint64_t* state) noexcept nogil:
    """A number in [0, 1)."""
    return (next_random(state) >> 11) * 2.0 ** -53


cdef inline uint64_t substream(uint64_t seed, uint64_t index) noexcept nogil:
    seed = next_random(&seed) + index
    return next_random(&seed)
