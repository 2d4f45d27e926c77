// Linked into every student program. It decides nothing: it reports, and obeys.
#include "channel.h"

#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/time.h>
#include <unistd.h>
#include <unwind.h>

#include <cerrno>
#include <initializer_list>

namespace {

const Word WINDOW_BYTES = 4 << 20;
enum Operation : Word { RETURN, READ, WRITE, MAP, UNMAP, PROTECT, PRINT, QUIT, USE_GPU };

struct Message {
    char name[64];
    Word words[CALL_WORDS];
    Trace trace;
};
struct Command {
    Operation operation;
    Word words[5];
};

int channel, arena;
char *window, *stack_top;
pthread_mutex_t turn = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
thread_local sigjmp_buf* volatile recovery;
thread_local volatile bool talking;

void post(const Message& message) {
    while (send(channel, &message, sizeof message, MSG_NOSIGNAL) < 0)
        if (errno != EINTR) _exit(1);
}

Command next_command() {
    Command command;
    for (ssize_t size; (size = recv(channel, &command, sizeof command, 0)) != sizeof command;)
        if (size >= 0 || errno != EINTR) _exit(1);
    return command;
}

bool copy_if_valid(void* to, const void* from, size_t size) {
    sigjmp_buf here;
    bool valid = !sigsetjmp(here, 0);
    if (valid) {
        recovery = &here;
        static void* (*volatile move)(void*, const void*, size_t) = memmove;  // Not to be reordered.
        move(to, from, size);
    }
    recovery = nullptr;
    return valid;
}

Word obey(const Command& command) {
    void* address = (void*)command.words[0];
    Word size = command.words[1];
    switch (command.operation) {
        case READ: return copy_if_valid(window, address, size);
        case WRITE: return copy_if_valid(address, window, size);
        case MAP: {
            int flags = MAP_SHARED | (address ? MAP_FIXED_NOREPLACE : 0);
            return (Word)mmap(address, size, PROT_READ | PROT_WRITE, flags, arena, command.words[2]);
        }
        case UNMAP: return munmap(address, size);
        case PROTECT: return mprotect(address, size, command.words[2]);
        case PRINT: return fwrite(window, 1, size, stdout);
        case USE_GPU: return grader_use_gpu ? grader_use_gpu(command.words) : 0;
        default:
            if (!ftrylockfile(stdout)) fflush(stdout);
            _exit(1);
    }
}

_Unwind_Reason_Code add_frame(_Unwind_Context* context, void* state) {
    Word* frames = ((Trace*)state)->frames;
    int count = 0, at_fault;
    while (count < FRAMES && frames[count]) count++;
    if (count == FRAMES) return _URC_END_OF_STACK;
    Word address = _Unwind_GetIPInfo(context, &at_fault);
    // Libraries lie far above the program, and have no lines. A return address is one past its call.
    if (address && address < 1ull << 32) frames[count] = address - !at_fault;
    return _URC_NO_REASON;
}

// Returning retries the access, which the grader may have allowed in the meantime.
void on_signal(int number, siginfo_t* info, void*) {
    if (number == SIGPROF && talking) return;  // The timer will ring again.
    if (recovery) siglongjmp(*recovery, 1);
    if (!grader_tell("graderSignal", number, info->si_addr, stack_top)) {
        signal(number, SIG_DFL);
        raise(number);
    }
}

// Before the constructors with which CUDA code registers its kernels.
__attribute__((constructor(101))) void connect_to_grader() {
    const char* setting = getenv("GRADER_CHANNEL");
    if (!setting || sscanf(setting, "%d,%d", &channel, &arena) != 2) {
        fputs("This program runs only under the grader.\n", stderr);
        _exit(1);
    }
    window = (char*)mmap(nullptr, WINDOW_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED, arena, 0);

    stack_top = (char*)__builtin_frame_address(0);
    static char spare_stack[1 << 17];
    stack_t stack = {spare_stack, 0, sizeof spare_stack};
    sigaltstack(&stack, nullptr);
    struct sigaction action = {};
    action.sa_sigaction = on_signal;
    action.sa_flags = SA_SIGINFO | SA_ONSTACK | SA_NODEFER;
    for (int number : {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT, SIGTRAP, SIGPROF})
        sigaction(number, &action, nullptr);

    // Counts this process's own work, so neither emulation nor a busy machine is held against it.
    if (const char* limit = getenv("GRADER_MILLISECONDS")) {
        itimerval timer = {{0, 10000}, {atol(limit) / 1000, atol(limit) % 1000 * 1000}};
        setitimer(ITIMER_PROF, &timer, nullptr);
    }
}

}  // namespace

char* grader_window() { return window; }

Trace grader_trace() {
    Trace trace = {};
    bool was_talking = talking;
    talking = true;
    if (!was_talking) _Unwind_Backtrace(add_frame, &trace);  // Otherwise a ruined stack has just faulted here.
    talking = was_talking;
    return trace;
}

Word grader_forward(const char* name, const Word* words, int count, const Trace* from) {
    int student_errno = errno;
    Message message = {"", {}, from ? *from : grader_trace()};
    bool was_talking = talking;
    talking = true;
    strncpy(message.name, name, sizeof message.name - 1);
    memcpy(message.words, words, count * sizeof(Word));
    pthread_mutex_lock(&turn);
    post(message);
    Command command;
    while ((command = next_command()).operation != RETURN) post(Message{"", {obey(command)}, {}});
    pthread_mutex_unlock(&turn);
    talking = was_talking;
    errno = student_errno;
    return command.words[0];
}

// The generated glue uses these.
extern "C" void grader_entered(const void* block) { grader_tell("graderEntered", block); }
extern "C" void grader_returned(const void* block, const void* result) {
    grader_tell("graderReturned", block, result);
}

extern "C" void grader_drive(void (*call)(const void*)) {
    while (true) {
        fflush(nullptr);
        if (!grader_tell("graderReady")) _exit(0);
        call(window);
    }
}

extern "C" [[noreturn]] void __real_exit(int);
extern "C" void __wrap_exit(int status) {
    grader_tell("graderExit", status);
    __real_exit(status);
}
