#include <cstdint>
#ifdef __linux__
#include <sys/mman.h>
#endif

#include "runtime.h"

void centroidal::prefer_huge_pages([[maybe_unused]] void *start, [[maybe_unused]] std::size_t bytes) {
#ifdef MADV_HUGEPAGE
    if (bytes < (std::size_t{2} << 20)) return;
    const std::size_t skipped = -reinterpret_cast<std::uintptr_t>(start) % 65536;
    madvise(static_cast<char *>(start) + skipped, bytes - skipped, MADV_HUGEPAGE);
#endif
}
