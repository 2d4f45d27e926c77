#pragma once

#define MATRIX_SIZE 16

// The width and height of M, N and P.
#define WM MATRIX_SIZE
#define HM MATRIX_SIZE
#define WN MATRIX_SIZE
#define HN MATRIX_SIZE
#define WP MATRIX_SIZE
#define HP MATRIX_SIZE

// Row-major: element (row, col) is elements[row * width + col]. The pitch equals the width.
typedef struct {
    unsigned int width, height, pitch;
    float* elements;
} Matrix;
