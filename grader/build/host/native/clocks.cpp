// Makes programs that seed themselves from a clock or a random_device repeatable, when they are graded.
#include <stdint.h>
#include <stdlib.h>
#include <sys/time.h>
#include <time.h>

#include <atomic>

namespace {

const int64_t SECOND = 1000000000, START = 1700000000 * SECOND, TICK = SECOND / 1000;

bool repeatable() {
    static const bool wanted = getenv("GRADER_REPEATABLE");
    return wanted;
}

// Each look at the clock moves it on, so that a loop that waits for it ends.
int64_t nanoseconds() {
    static std::atomic<int64_t> looks;
    return START + TICK * looks++;
}

}  // namespace

#define WRAP(Result, name, parameters, arguments) \
    extern "C" Result __real_##name parameters;   \
    static Result repeatable_##name parameters;   \
    extern "C" Result __wrap_##name parameters {  \
        return repeatable() ? repeatable_##name arguments : __real_##name arguments; \
    }                                             \
    static Result repeatable_##name parameters

WRAP(time_t, time, (time_t* out), (out)) {
    time_t now = nanoseconds() / SECOND;
    return out ? *out = now : now;
}

WRAP(clock_t, clock, (), ()) { return (nanoseconds() - START) / (SECOND / CLOCKS_PER_SEC); }

WRAP(int, gettimeofday, (timeval* out, void* zone), (out, zone)) {
    int64_t now = nanoseconds();
    *out = {now / SECOND, now % SECOND / 1000};
    return 0;
}

// std::chrono::system_clock::now, which is also high_resolution_clock's.
WRAP(int64_t, _ZNSt6chrono3_V212system_clock3nowEv, (), ()) { return nanoseconds(); }

// std::random_device::operator()
WRAP(unsigned, _ZNSt13random_device9_M_getvalEv, (void* device), (device)) {
    static std::atomic<unsigned> draws;
    unsigned mixed = ++draws * 2654435761u;
    return (mixed ^ mixed >> 15) * 2246822519u;
}
