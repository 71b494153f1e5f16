// What the kernels need from the platform. Compiled once, for the baseline instruction set.
#pragma once
#include <cstddef>

namespace centroidal {

constexpr int max_threads = 256;

using Task = void (*)(void *context, std::ptrdiff_t index, int worker);
using Stopped = int (*)(void *team);

// Calls task once for each index below count, with worker < threads, until stopped(team) is true.
// The caller works too, as worker 0, and alone if the pool is serving another call.
void parallel_for(Task task, void *context, std::ptrdiff_t count, int threads, Stopped stopped, void *team);

double monotonic_seconds();

bool cpu_has_neon();
bool cpu_has_avx2();
bool cpu_has_avx512();

// Asks for huge pages, since faulting in small ones costs as much as a pass over the data.
void prefer_huge_pages(void *start, std::size_t bytes);

}  // namespace centroidal
