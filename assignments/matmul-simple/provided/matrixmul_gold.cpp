#pragma GCC optimize("O3")

// C (hA x wB) = A (hA x wA) B (wA x wB), on the CPU.
// Each step rounds once, like a GPU's fused multiply-add, so that a right kernel agrees with it closely at any size.
extern "C" void computeGold(float* C, const float* A, const float* B, unsigned int hA, unsigned int wA,
                            unsigned int wB) {
    for (unsigned long row = 0; row < hA; ++row) {
        float* sums = C + row * wB;
        for (unsigned long col = 0; col < wB; ++col) sums[col] = 0.0f;
        for (unsigned long k = 0; k < wA; ++k) {
            const double a = A[row * wA + k];
            for (unsigned long col = 0; col < wB; ++col) sums[col] = float(a * B[k * wB + col] + sums[col]);
        }
    }
}
