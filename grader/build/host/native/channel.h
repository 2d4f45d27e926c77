// The line from a student's process to the grader. backends/host/channel.py is the other end.
#pragma once
#include <stdint.h>

typedef uint64_t Word;
const int CALL_WORDS = 12, FRAMES = 16;

// The calls that led to a point in the program, innermost first.
struct Trace {
    Word frames[FRAMES];
};
Trace grader_trace();

// Tells the grader of a call, and does its bidding until it gives the value to return.
Word grader_forward(const char* name, const Word* words, int count, const Trace* from = nullptr);

template <typename... Words>
Word grader_tell(const char* name, Words... words) {
    const Word all[] = {(Word)words..., 0};
    return grader_forward(name, all, sizeof...(words));
}

// Shared with the grader. Whatever does not fit in a message passes through here.
char* grader_window();

// Defined only where the real runtime is linked.
Word grader_use_gpu(const Word* words) __attribute__((weak));
