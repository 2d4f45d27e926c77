// Calls that CUDA 13 removed or changed. Either form works with either nvcc, so that verdicts agree.
#pragma once
#include <cuda_runtime.h>

#define cudaThreadSynchronize cudaDeviceSynchronize
#define cudaThreadExit cudaDeviceReset
#define cudaThreadSetLimit cudaDeviceSetLimit
#define cudaThreadGetLimit cudaDeviceGetLimit
#define cudaThreadSetCacheConfig cudaDeviceSetCacheConfig
#define cudaThreadGetCacheConfig cudaDeviceGetCacheConfig

#if CUDART_VERSION >= 13000
static inline cudaMemLocation grader_location(int device) {
    cudaMemLocation location = {};
    location.type = device == cudaCpuDeviceId ? cudaMemLocationTypeHost : cudaMemLocationTypeDevice;
    location.id = device == cudaCpuDeviceId ? 0 : device;
    return location;
}

static inline cudaError_t cudaMemPrefetchAsync(const void* data, size_t size, int device,
                                               cudaStream_t stream = 0) {
    return cudaMemPrefetchAsync(data, size, grader_location(device), 0, stream);
}

static inline cudaError_t cudaMemAdvise(const void* data, size_t size, cudaMemoryAdvise advice, int device) {
    return cudaMemAdvise(data, size, advice, grader_location(device));
}
#elif defined(CUDART_VERSION)  // A build without headers has none of these.
static inline int grader_device(int device) { return device; }

static inline int grader_device(cudaMemLocation location) {
    return location.type == cudaMemLocationTypeDevice ? location.id : cudaCpuDeviceId;
}

static inline cudaError_t grader_prefetch(const void* data, size_t size, int device, cudaStream_t stream = 0) {
    return cudaMemPrefetchAsync(data, size, device, stream);
}

static inline cudaError_t grader_prefetch(const void* data, size_t size, cudaMemLocation location, unsigned,
                                          cudaStream_t stream = 0) {
    return grader_prefetch(data, size, grader_device(location), stream);
}

// Macros, since the toolkit's own overloads would win, and they call what the stand-in lacks.
#undef cudaMemPrefetchAsync
#define cudaMemPrefetchAsync grader_prefetch
#define cudaMemAdvise(data, size, advice, ...) cudaMemAdvise(data, size, advice, grader_device(__VA_ARGS__))
#endif
