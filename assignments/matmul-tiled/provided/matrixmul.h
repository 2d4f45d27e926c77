#pragma once

// Row-major: element (row, col) is elements[row * width + col]. The pitch equals the width.
typedef struct {
    unsigned int width, height, pitch;
    float* elements;
} Matrix;
