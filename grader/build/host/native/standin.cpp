// Takes the place of the CUDA runtime. What each call means is in backends/host/runtime/.
#include <cuda_runtime_api.h>
#include <string.h>

#include <vector>

#include "channel.h"

// Integers and pointers are all passed alike, so one shape fits every call. Python ignores the spare words.
#define FORWARD(name)                                                                        \
    Word forward_##name(Word, Word, Word, Word, Word, Word, Word, Word) asm(#name);          \
    Word forward_##name(Word a, Word b, Word c, Word d, Word e, Word f, Word g, Word h) {    \
        return grader_tell(#name, a, b, c, d, e, f, g, h);                                   \
    }
#include "calls.inc"

// The rest take or fill a struct, return text, or run the student's own code.
#define TELL(...) (cudaError_t) grader_tell(__VA_ARGS__)

// What stands between <<< and >>> waits here for its launch, which saves most of a launch's messages.
namespace {

struct Configuration {
    dim3 grid, block;
    size_t shared;
    cudaStream_t stream;
    Trace site;
};
// Never destroyed, since an exit handler or a static destructor may still launch.
thread_local std::vector<Configuration>& configurations = *new std::vector<Configuration>;
// The launch itself comes through nvcc's stub, which has the line of the kernel's definition.
thread_local Trace launch_site;

}  // namespace

extern "C" unsigned __cudaPushCallConfiguration(dim3 grid, dim3 block, size_t shared, cudaStream_t stream) {
    configurations.push_back({grid, block, shared, stream, grader_trace()});
    return 0;
}

extern "C" cudaError_t __cudaPopCallConfiguration(dim3* grid, dim3* block, size_t* shared, cudaStream_t* stream) {
    if (configurations.empty()) return TELL("__cudaPopCallConfiguration");
    const Configuration& last = configurations.back();
    *grid = last.grid, *block = last.block, *shared = last.shared, *stream = last.stream;
    launch_site = last.site;
    configurations.pop_back();
    return cudaSuccess;
}

cudaError_t cudaLaunchKernel(const void* kernel, dim3 grid, dim3 block, void** arguments, size_t shared,
                             cudaStream_t stream) {
    const Word words[] = {(Word)kernel, (Word)arguments, grid.x, grid.y, grid.z,
                          block.x,      block.y,         block.z, shared, (Word)stream};
    Trace site = launch_site.frames[0] ? launch_site : grader_trace();
    launch_site = {};
    return (cudaError_t)grader_forward("cudaLaunchKernel", words, sizeof words / sizeof *words, &site);
}

extern "C" cudaError_t __cudaLaunchKernel(const void* kernel, dim3 grid, dim3 block, void** arguments,
                                          size_t shared, cudaStream_t stream) {
    return cudaLaunchKernel(kernel, grid, block, arguments, shared, stream);
}

cudaError_t cudaLaunchKernelExC(const cudaLaunchConfig_t* how, const void* kernel, void** arguments) {
    return cudaLaunchKernel(kernel, how->gridDim, how->blockDim, arguments, how->dynamicSmemBytes, how->stream);
}

cudaError_t cudaLaunchHostFunc(cudaStream_t stream, cudaHostFn_t function, void* data) {
    cudaError_t status = TELL("cudaStreamSynchronize", stream);
    if (!status) function(data);
    return status;
}

cudaError_t cudaStreamAddCallback(cudaStream_t stream, cudaStreamCallback_t function, void* data, unsigned) {
    cudaError_t status = TELL("cudaStreamSynchronize", stream);
    if (!status) function(stream, status, data);
    return status;
}

// The text must outlive the call, so each code has room of its own for the grader to fill.
#define TEXT(name)                                                \
    const char* name(cudaError_t code) {                          \
        static char texts[1024][128];                             \
        char* text = texts[(unsigned)code < 1023 ? code : 1023];  \
        grader_tell(#name, code, text);                           \
        return text;                                              \
    }
TEXT(cudaGetErrorName)
TEXT(cudaGetErrorString)

// The struct's layout changes between releases, so it is filled here, from the attributes.
cudaError_t cudaGetDeviceProperties(cudaDeviceProp* about, int device) {
    if (cudaError_t status = TELL("cudaSetDevice", device)) return status;
    memset(about, 0, sizeof *about);
    strcpy(about->name, "cuda-grader emulator");
    size_t free;
    grader_tell("cudaMemGetInfo", &free, &about->totalGlobalMem);
    int value;
#define FIELD(field, attribute) \
    grader_tell("cudaDeviceGetAttribute", &value, cudaDevAttr##attribute, device), about->field = value
    FIELD(major, ComputeCapabilityMajor);
    FIELD(minor, ComputeCapabilityMinor);
    FIELD(warpSize, WarpSize);
    FIELD(maxThreadsPerBlock, MaxThreadsPerBlock);
    FIELD(maxThreadsDim[0], MaxBlockDimX);
    FIELD(maxThreadsDim[1], MaxBlockDimY);
    FIELD(maxThreadsDim[2], MaxBlockDimZ);
    FIELD(maxGridSize[0], MaxGridDimX);
    FIELD(maxGridSize[1], MaxGridDimY);
    FIELD(maxGridSize[2], MaxGridDimZ);
    FIELD(sharedMemPerBlock, MaxSharedMemoryPerBlock);
    FIELD(sharedMemPerBlockOptin, MaxSharedMemoryPerBlockOptin);
    FIELD(sharedMemPerMultiprocessor, MaxSharedMemoryPerMultiprocessor);
    FIELD(regsPerBlock, MaxRegistersPerBlock);
    FIELD(regsPerMultiprocessor, MaxRegistersPerMultiprocessor);
    FIELD(totalConstMem, TotalConstantMemory);
    FIELD(memPitch, MaxPitch);
    FIELD(textureAlignment, TextureAlignment);
    FIELD(multiProcessorCount, MultiProcessorCount);
    FIELD(maxThreadsPerMultiProcessor, MaxThreadsPerMultiProcessor);
    FIELD(maxBlocksPerMultiProcessor, MaxBlocksPerMultiprocessor);
    FIELD(memoryBusWidth, GlobalMemoryBusWidth);
    FIELD(l2CacheSize, L2CacheSize);
    FIELD(asyncEngineCount, AsyncEngineCount);
    FIELD(canMapHostMemory, CanMapHostMemory);
    FIELD(concurrentKernels, ConcurrentKernels);
    FIELD(unifiedAddressing, UnifiedAddressing);
    FIELD(managedMemory, ManagedMemory);
    FIELD(concurrentManagedAccess, ConcurrentManagedAccess);
    FIELD(streamPrioritiesSupported, StreamPrioritiesSupported);
    FIELD(globalL1CacheSupported, GlobalL1CacheSupported);
    FIELD(localL1CacheSupported, LocalL1CacheSupported);
#if CUDART_VERSION < 13000
    FIELD(clockRate, ClockRate);
    FIELD(memoryClockRate, MemoryClockRate);
    FIELD(deviceOverlap, GpuOverlap);
#endif
    return cudaSuccess;
}
