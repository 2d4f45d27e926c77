// Half precision, asynchronous copies and tensor cores.
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cuda_pipeline.h>
#include <mma.h>

// <<<1, 64>>>(real(128), real(128), unset(128), unset(64))
// gives close(sums, a.astype(float) * b + a, 1e-3)
__global__ void half_pairs(const half* a, const half* b, half* sums, float* larger) {
    int t = threadIdx.x;
    half2 u = ((const half2*)a)[t], v = ((const half2*)b)[t];
    ((half2*)sums)[t] = __hfma2(u, v, u);
    larger[t] = __half2float(__hgt(u.x, v.y) ? __hmax(u.x, u.y) : __hneg(__habs(v.y)));
}

// <<<2, 32>>>(ints(-4, 5, 64), zeros(4))
// gives sums == x.reshape(16, 4).sum(0)
__global__ void half_atomics(const half* x, half* sums) {
    int i = blockIdx.x * 32 + threadIdx.x;
    atomicAdd(&sums[i % 4], x[i]);
}

// <<<1, 64>>>(real(128), unset(128))
// gives close(y, x * x + x, 2e-2)
__global__ void bfloat16_pairs(const float* x, float* y) {
    __nv_bfloat162 pair = __float22bfloat162_rn(((const float2*)x)[threadIdx.x]);
    ((float2*)y)[threadIdx.x] = __bfloat1622float2(__hfma2(pair, pair, pair));
}

// <<<1, (16, 16)>>>(real(16, 64), real(64, 16), unset(16, 16), 64)
// gives close(C, A @ B)
__global__ void matmul_async_copies(const float* A, const float* B, float* C, int K) {
    __shared__ float As[2][16][16], Bs[2][16][16];
    int tx = threadIdx.x, ty = threadIdx.y;
    auto fetch = [&](int tile) {
        if (tile * 16 < K) {
            __pipeline_memcpy_async(&As[tile % 2][ty][tx], &A[ty * K + tile * 16 + tx], 4);
            __pipeline_memcpy_async(&Bs[tile % 2][ty][tx], &B[(tile * 16 + ty) * 16 + tx], 4);
        }
        __pipeline_commit();
    };
    float sum = 0;
    fetch(0);
    for (int tile = 0; tile * 16 < K; tile++) {
        fetch(tile + 1);
        __pipeline_wait_prior(1);
        __syncthreads();
        for (int k = 0; k < 16; k++) sum += As[tile % 2][ty][k] * Bs[tile % 2][k][tx];
        __syncthreads();
    }
    C[ty * 16 + tx] = sum;
}

// The last copy reads 8 bytes and fills the other 8 with zeros.
// <<<1, 32>>>(ints(1, 99, 126), unset(128), 126)
// gives y == np.r_[0, 0, x[::-1]]
__global__ void async_copy_zero_fill(const int* x, int* y, int n) {
    __shared__ __align__(16) int held[128];
    int t = threadIdx.x;
    unsigned to = __cvta_generic_to_shared(&held[4 * t]);
    asm volatile("cp.async.cg.shared.global [%0], [%1], 16, %2;"
                 ::"r"(to), "l"(x + 4 * t), "r"(4 * min(4, n - 4 * t)));
    asm volatile("cp.async.wait_all;" ::: "memory");
    __syncwarp();
    for (int i = t; i < 128; i += 32) y[i] = held[127 - i];
}

namespace wmma = nvcuda::wmma;

// <<<(1, 2), 64>>>(ints(-3, 4, 32, 48), ints(-3, 4, 48, 32), unset(32, 32), 32, 48)
// gives C == A.astype(float) @ B
__global__ void matmul_wmma(const half* A, const half* B, float* C, int N, int K) {
    int row = blockIdx.y * 16, col = threadIdx.x / 32 * 16;
    wmma::fragment<wmma::matrix_a, 16, 16, 16, half, wmma::row_major> a;
    wmma::fragment<wmma::matrix_b, 16, 16, 16, half, wmma::row_major> b;
    wmma::fragment<wmma::accumulator, 16, 16, 16, float> c;
    wmma::fill_fragment(c, 0);
    for (int k = 0; k < K; k += 16) {
        wmma::load_matrix_sync(a, A + row * K + k, K);
        wmma::load_matrix_sync(b, B + k * N + col, N);
        wmma::mma_sync(c, a, b, c);
    }
    wmma::store_matrix_sync(C + row * N + col, c, N, wmma::mem_row_major);
}

// <<<1, 32>>>(ints(-3, 4, 16, 16), ints(-3, 4, 16, 16), ints(-3, 4, 16, 16))
// gives C == 2 * (A @ B.T + before["C"])
__global__ void wmma_through_shared(const float* A, const float* B, float* C) {
    __shared__ __align__(32) __nv_bfloat16 As[16][24], Bs[16][24];
    __shared__ __align__(32) float Cs[16][16];
    for (int i = threadIdx.x; i < 256; i += 32) As[i / 16][i % 16] = A[i], Bs[i / 16][i % 16] = B[i];
    __syncwarp();
    wmma::fragment<wmma::matrix_a, 16, 16, 16, __nv_bfloat16, wmma::row_major> a;
    wmma::fragment<wmma::matrix_b, 16, 16, 16, __nv_bfloat16, wmma::col_major> b;
    wmma::fragment<wmma::accumulator, 16, 16, 16, float> c;
    wmma::load_matrix_sync(a, &As[0][0], 24);
    wmma::load_matrix_sync(b, &Bs[0][0], 24);
    wmma::load_matrix_sync(c, C, 16, wmma::mem_row_major);
    wmma::mma_sync(c, a, b, c);
    for (int i = 0; i < c.num_elements; i++) c.x[i] *= 2;
    wmma::store_matrix_sync(&Cs[0][0], c, 16, wmma::mem_col_major);
    __syncwarp();
    for (int i = threadIdx.x; i < 256; i += 32) C[i] = Cs[i % 16][i / 16];
}

// <<<1, 32>>>(ints(-3, 4, 16, 16), ints(-3, 4, 16, 8), unset(16, 8))
// gives C == A.astype(float) @ B
__global__ void matmul_mma_by_hand(const half* A, const half* B, float* C) {
    __shared__ __align__(16) half As[16][16], Bs[16][8];
    int t = threadIdx.x;
    ((int4*)As)[t] = ((const int4*)A)[t];
    ((int2*)Bs)[t] = ((const int2*)B)[t];
    __syncwarp();
    unsigned a[4], b[2];
    unsigned a_row = __cvta_generic_to_shared(&As[t % 16][t / 16 * 8]);
    unsigned b_row = __cvta_generic_to_shared(Bs[t % 16]);
    asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0,%1,%2,%3}, [%4];"
                 : "=r"(a[0]), "=r"(a[1]), "=r"(a[2]), "=r"(a[3]) : "r"(a_row) : "memory");
    asm volatile("ldmatrix.sync.aligned.m8n8.x2.trans.shared.b16 {%0,%1}, [%2];"
                 : "=r"(b[0]), "=r"(b[1]) : "r"(b_row) : "memory");
    float2 upper = {}, lower = {};
    asm("mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 "
        "{%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, {%0,%1,%2,%3};"
        : "+f"(upper.x), "+f"(upper.y), "+f"(lower.x), "+f"(lower.y)
        : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b[0]), "r"(b[1]));
    ((float2*)C)[t] = upper;
    ((float2*)C)[32 + t] = lower;
}
