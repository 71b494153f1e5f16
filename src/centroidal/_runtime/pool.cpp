// A small thread pool. OpenMP is avoided: libgomp hangs in forked children, and its spinning
// barriers stall for milliseconds when cores are shared.
#include <algorithm>
#include <atomic>
#include <chrono>
#include <condition_variable>
#include <mutex>
#include <new>
#include <thread>
#ifndef _WIN32
#include <pthread.h>
#endif

#include "runtime.h"

namespace centroidal {
namespace {

// Long enough to bridge the serial steps between two passes, short enough to leave BLAS its cores.
constexpr double spin_seconds = 100e-6;

template <class Ready>
bool spin_until(Ready ready) {
    if (ready()) return true;
    const double deadline = monotonic_seconds() + spin_seconds;
    do {
        for (int i = 0; i < 16; ++i) {
            if (ready()) return true;
#if defined(__x86_64__)
            __builtin_ia32_pause();
#elif defined(__aarch64__)
            __asm__ volatile("yield");
#endif
        }
    } while (monotonic_seconds() < deadline);
    return false;
}

class Pool {
  public:
    bool try_run(Task task, void *context, std::ptrdiff_t count, int threads, Stopped stopped, void *team) {
        if (busy.exchange(true)) return false;
        threads = hire(threads);
        job = {task, context, threads, stopped, team};
        for (int w = 0; w < threads; ++w) {
            shares[w].next.store(count * w / threads, std::memory_order_relaxed);
            shares[w].end = count * (w + 1) / threads;
        }
        open = true;
        ++epoch;
        for (int w = 1; w < threads; ++w)
            if (shares[w].asleep) signal(shares[w].wake);
        work(0);

        // Only workers that joined are waited for: one that the system has not scheduled delays nobody.
        open = false;
        if (!spin_until([&] { return inside == 0; })) {
            caller_asleep = true;
            while (!wait_for_workers()) stopped(team);
            caller_asleep = false;
        }
        busy = false;
        return true;
    }

  private:
    struct Job {
        Task task;
        void *context;
        int threads;
        Stopped stopped;
        void *team;
    };
    // Each worker starts on its own range, which keeps rows in one cache from pass to pass.
    struct alignas(128) Share {
        std::atomic<std::ptrdiff_t> next{0};
        std::ptrdiff_t end = 0;
        std::atomic<bool> asleep{false};
        std::condition_variable wake;
    };

    int hire(int threads) {
        try {
            for (; hired < threads; ++hired) std::thread(&Pool::serve, this, hired).detach();
        } catch (const std::exception &) {
            // The system has no more threads to give; the job runs on those that exist.
        }
        return std::min(threads, hired);
    }

    void signal(std::condition_variable &sleeper) {
        { std::lock_guard<std::mutex> lock(mutex); }
        sleeper.notify_one();
    }

    bool wait_for_workers() {
        std::unique_lock<std::mutex> lock(mutex);
        const auto soon = std::chrono::system_clock::now() + std::chrono::milliseconds(20);
        return finished.wait_until(lock, soon, [&] { return inside == 0; });
    }

    void work(int worker) {
        for (int step = 0; step < job.threads; ++step) {
            Share &share = shares[(worker + step) % job.threads];
            for (std::ptrdiff_t index; (index = share.next.fetch_add(1)) < share.end;) {
                if (job.stopped(job.team)) return;
                job.task(job.context, index, worker);
            }
        }
    }

    void serve(int worker) {
        unsigned seen = 0;
        const auto called = [&] { return epoch != seen; };
        for (bool wanted = true;;) {
            if (!wanted || !spin_until(called)) {
                std::unique_lock<std::mutex> lock(mutex);
                shares[worker].asleep = true;
                while (!called())
                    shares[worker].wake.wait_until(lock, std::chrono::system_clock::now() + std::chrono::hours(1));
                shares[worker].asleep = false;
            }
            seen = epoch;
            ++inside;
            if (open && (wanted = worker < job.threads)) work(worker);
            if (--inside == 0 && caller_asleep) signal(finished);
        }
    }

    Job job{};
    int hired = 1;
    std::atomic<bool> busy{false}, open{false}, caller_asleep{false};
    std::atomic<unsigned> epoch{0};
    std::atomic<int> inside{0};
    std::mutex mutex;
    std::condition_variable finished;
    Share shares[max_threads];
};

// Never destroyed: detached workers may outlive static destructors.
alignas(Pool) unsigned char storage[sizeof(Pool)];
Pool *const pool = [] {
#ifndef _WIN32
    // A forked child has none of the workers, so it starts with an empty pool.
    pthread_atfork(nullptr, nullptr, [] { new (storage) Pool; });
#endif
    return new (storage) Pool;
}();

}  // namespace

void parallel_for(Task task, void *context, std::ptrdiff_t count, int threads, Stopped stopped, void *team) {
    threads = static_cast<int>(std::min<std::ptrdiff_t>(threads, count));
    if (threads > 1 && pool->try_run(task, context, count, threads, stopped, team)) return;
    for (std::ptrdiff_t index = 0; index < count && !stopped(team); ++index) task(context, index, 0);
}

double monotonic_seconds() {
    return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count();
}

}  // namespace centroidal
