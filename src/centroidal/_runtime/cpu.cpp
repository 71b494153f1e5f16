// Which instruction sets the CPU has and the operating system saves registers for.
#include "runtime.h"

// What this was compiled for, which the system's own name for the machine may not be: a 64-bit Arm
// system also runs 32-bit and emulated x86 programs.
#ifdef __aarch64__
bool centroidal::cpu_has_neon() { return true; }
#else
bool centroidal::cpu_has_neon() { return false; }
#endif

#ifdef __x86_64__
#include <cpuid.h>

namespace {

struct Features {
    unsigned basic = 0, extended_b = 0, extended_c = 0, saved_state = 0;

    Features() {
        unsigned unused;
        __get_cpuid(1, &unused, &unused, &basic, &unused);
        __get_cpuid_count(7, 0, &unused, &extended_b, &extended_c, &unused);
        if (basic & bit_OSXSAVE) __asm__ volatile("xgetbv" : "=a"(saved_state), "=d"(unused) : "c"(0));
    }
};

bool all(unsigned have, unsigned need) { return (have & need) == need; }

}  // namespace

bool centroidal::cpu_has_avx2() {
    const Features cpu;
    return all(cpu.saved_state, 0x6) && all(cpu.basic, bit_AVX | bit_FMA | bit_POPCNT) &&
           all(cpu.extended_b, bit_AVX2 | bit_BMI | bit_BMI2);
}

bool centroidal::cpu_has_avx512() {
    const Features cpu;
    return cpu_has_avx2() && all(cpu.saved_state, 0xe6) && all(cpu.extended_c, bit_AVX512VNNI) &&
           all(cpu.extended_b, bit_AVX512F | bit_AVX512DQ | bit_AVX512BW | bit_AVX512VL);
}
#else
bool centroidal::cpu_has_avx2() { return false; }
bool centroidal::cpu_has_avx512() { return false; }
#endif
