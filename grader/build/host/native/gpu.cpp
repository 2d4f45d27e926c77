// Stands between student code and the real runtime, and lets the grader use the GPU from this process.
#include <cuda_runtime_api.h>
#include <stdlib.h>
#include <string.h>

#include <map>
#include <string>

#include "channel.h"

#define WRAP(name, ...)                                \
    extern "C" cudaError_t __real_##name(__VA_ARGS__); \
    extern "C" cudaError_t __wrap_##name(__VA_ARGS__)

namespace {

bool pinned_managed() {
    static const bool wanted = getenv("GRADER_PINNED_MANAGED");
    return wanted;
}

bool stands_in_for_managed(const void* pointer) {
    cudaPointerAttributes about;
    return pinned_managed() && pointer && !cudaPointerGetAttributes(&about, pointer) &&
           about.type == cudaMemoryTypeHost;
}

thread_local const char* launch_site;

cudaError_t report(const char* event, cudaError_t status) {
    if (status) {
        strcpy(grader_window(), cudaGetErrorString(status));
        grader_tell(event, status, launch_site);
    }
    return status;
}

// A program that never checks would end as if its kernels had not faulted.
cudaError_t launched(cudaError_t status) {
    static int once = atexit([] { report("graderFault", cudaDeviceSynchronize()); });
    (void)once;
    return report("graderRefused", status);
}

std::map<std::string, const void*>& variables() {
    static std::map<std::string, const void*> by_name;
    return by_name;
}

// Managed memory takes no room on the card until it is touched, so what is free does not count it.
std::map<void*, size_t>& managed_sizes() {
    static auto* sizes = new std::map<void*, size_t>;
    return *sizes;
}

}  // namespace

extern "C" cudaError_t __real_cudaMallocManaged(void**, size_t, unsigned);

// More managed memory than the card has free can hang it.
static cudaError_t allocate_managed(void** pointer, size_t size, unsigned flags) {
    size_t free, total, promised = 0;
    if (cudaError_t status = cudaMemGetInfo(&free, &total)) return status;
    for (auto& entry : managed_sizes()) promised += entry.second;
    if (size > free || promised + size > free) return cudaErrorMemoryAllocation;
    cudaError_t status = pinned_managed() ? cudaHostAlloc(pointer, size, cudaHostAllocMapped)
                                          : __real_cudaMallocManaged(pointer, size, flags);
    if (!status && size) managed_sizes()[*pointer] = size;
    return status;
}

WRAP(cudaMallocManaged, void** pointer, size_t size, unsigned flags) {
    cudaError_t status = allocate_managed(pointer, size, flags);
    if (status == cudaErrorMemoryAllocation) grader_tell("graderTooMuchManaged", size);
    return status;
}

WRAP(cudaFree, void* pointer) {
    if (!managed_sizes().erase(pointer) || !stands_in_for_managed(pointer)) return __real_cudaFree(pointer);
    cudaDeviceSynchronize();
    return cudaFreeHost(pointer);
}

// Hints about managed memory. Their other parameters vary between releases, and all fit in registers.
#define HINT(name)                                                                              \
    WRAP(name, const void* pointer, Word b, Word c, Word d, Word e) {                          \
        return stands_in_for_managed(pointer) ? cudaSuccess : __real_##name(pointer, b, c, d, e); \
    }
HINT(cudaMemPrefetchAsync)
HINT(cudaMemAdvise)

WRAP(cudaStreamAttachMemAsync, cudaStream_t stream, void* pointer, size_t size, unsigned flags) {
    if (stands_in_for_managed(pointer)) return cudaSuccess;
    return __real_cudaStreamAttachMemAsync(stream, pointer, size, flags);
}

// By the time of the launch, the stack passes through nvcc's stub, which has the kernel's own line.
WRAP(__cudaPushCallConfiguration, dim3 grid, dim3 block, size_t shared, cudaStream_t stream) {
    launch_site = (const char*)__builtin_return_address(0) - 1;
    return __real___cudaPushCallConfiguration(grid, block, shared, stream);
}

#define LAUNCH(name)                                                                                       \
    WRAP(name, void* kernel, dim3 grid, dim3 block, void** arguments, size_t shared, cudaStream_t stream) { \
        return launched(__real_##name(kernel, grid, block, arguments, shared, stream));                    \
    }
LAUNCH(cudaLaunchKernel)
#if CUDART_VERSION >= 13000
LAUNCH(__cudaLaunchKernel)
#endif

WRAP(__cudaRegisterVar, void** module, char* shadow, char* symbol, char* name, int external, size_t size,
     int constant, int global) {
    if (constant) variables()[name] = shadow;
    return __real___cudaRegisterVar(module, shadow, symbol, name, external, size, constant, global);
}

// In the order of `Use` in backends/host/card.py. A failure's text goes to the window.
enum Use { ALLOCATE, ALLOCATE_MANAGED, FREE, UPLOAD, DOWNLOAD, SYNCHRONIZE, FIND_CONSTANT, FORGET_ERROR, CLEAR };

Word grader_use_gpu(const Word* words) {
    char* window = grader_window();
    void* pointer = (void*)words[1];
    size_t size = words[2];
    cudaError_t status = cudaSuccess;
    switch (words[0]) {
        case ALLOCATE: status = cudaMalloc((void**)window, size); break;
        case ALLOCATE_MANAGED: status = allocate_managed((void**)window, size, cudaMemAttachGlobal); break;
        case FREE: status = __wrap_cudaFree(pointer); break;
        case UPLOAD: status = cudaMemcpy(pointer, window, size, cudaMemcpyDefault); break;
        case DOWNLOAD: status = cudaMemcpy(window, pointer, size, cudaMemcpyDefault); break;
        case SYNCHRONIZE: status = cudaDeviceSynchronize(); break;
        case CLEAR: status = cudaMemset(pointer, 0, size); break;
        case FORGET_ERROR: cudaGetLastError(); break;
        case FIND_CONSTANT: {
            const void* shadow = variables()[window];
            status = cudaGetSymbolAddress((void**)window, shadow);
            if (!status) status = cudaGetSymbolSize((size_t*)window + 1, shadow);
        }
    }
    if (status) strcpy(window, cudaGetErrorString(status));
    return status;
}
