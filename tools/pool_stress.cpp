// Drives the thread pool from several callers at once, for ThreadSanitizer. Tasks write plain memory,
// so any hand-over that the pool fails to order shows as a race.
#include <atomic>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <random>
#include <thread>
#include <vector>

#include "runtime.h"

namespace {

struct Job {
    std::vector<int> visits, by_worker;
    std::ptrdiff_t stop_at;
    bool slow;
    std::atomic<bool> stop{false};
};

int stopped(void *job) { return static_cast<Job *>(job)->stop.load(std::memory_order_relaxed); }

void visit(void *context, std::ptrdiff_t index, int worker) {
    Job &job = *static_cast<Job *>(context);
    ++job.visits.at(index);
    ++job.by_worker.at(worker);
    if (index == job.stop_at) job.stop.store(true, std::memory_order_relaxed);
    // Longer than the spin, so that the caller and the workers also meet asleep.
    if (job.slow && index % 8 == 0) std::this_thread::sleep_for(std::chrono::microseconds(300));
}

std::atomic<long> by_workers{0};

void call_repeatedly(unsigned seed) {
    std::mt19937 random(seed);
    for (int round = 0; round < 5000; ++round) {
        const int count = random() % 40, threads = 1 + random() % 8;
        const bool stopping = random() % 8 == 0;
        Job job{std::vector<int>(count), std::vector<int>(threads), stopping ? count / 2 : -1, random() % 4 == 0};
        centroidal::parallel_for(visit, &job, count, threads, stopped, &job);
        for (const int visits : job.visits)
            if (visits > 1 || (visits == 0 && !stopping)) std::abort();
        for (int worker = 1; worker < threads; ++worker)
            by_workers.fetch_add(job.by_worker[worker], std::memory_order_relaxed);
    }
}

}  // namespace

int main() {
    call_repeatedly(0);
    std::vector<std::thread> callers;
    for (unsigned seed = 1; seed < 4; ++seed) callers.emplace_back(call_repeatedly, seed);
    for (std::thread &caller : callers) caller.join();
    std::printf("20000 jobs, of whose tasks the workers took %ld\n", by_workers.load());
    return by_workers == 0;
}
