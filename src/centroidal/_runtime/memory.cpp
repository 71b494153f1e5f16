#include <cstdint>
#include <cstdlib>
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

#ifdef __GLIBC__
// glibc hands freed memory back to the system beyond twice the largest block that it has seen freed. Until it
// has seen a big one, a small fit spends most of its time faulting the same pages in again.
[[maybe_unused]] static const bool heap_keeps_its_pages = [] {
    void *volatile untouched = std::malloc(std::size_t{16} << 20);
    std::free(untouched);
    return true;
}();
#endif
