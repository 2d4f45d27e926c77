// Reading, writing and comparing arrays, under the names that the first CUDA SDKs gave these jobs.
#pragma once

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum CUTBoolean { CUTFalse = 0, CUTTrue = 1 };

template <typename T>
CUTBoolean cutReadValues(const char* path, const char* format, T** data, unsigned int* count) {
    FILE* file = fopen(path, "r");
    if (!file) return CUTFalse;
    T* values = NULL;
    unsigned int found = 0, room = 0;
    for (T value; fscanf(file, format, &value) == 1; values[found++] = value) {
        if (found == room) values = (T*)realloc(values, (room = 2 * room + 16) * sizeof(T));
    }
    fclose(file);
    if (!*data) {
        *data = values;
        *count = found;
        return CUTTrue;
    }
    const bool fits = found == *count;
    if (fits) memcpy(*data, values, found * sizeof(T));
    free(values);
    *count = found;
    return fits ? CUTTrue : CUTFalse;
}

// Reads numbers separated by white space, and sets *count to how many there are.
// If *data is NULL it gets a new array, for you to free(). Otherwise the file must hold exactly *count numbers.
inline CUTBoolean cutReadFilef(const char* path, float** data, unsigned int* count, bool = false) {
    return cutReadValues(path, "%f", data, count);
}

inline CUTBoolean cutReadFilei(const char* path, int** data, unsigned int* count, bool = false) {
    return cutReadValues(path, "%d", data, count);
}

// Writes a line `# accuracy`, and then the values with six digits.
inline CUTBoolean cutWriteFilef(const char* path, const float* data, unsigned int count, float accuracy,
                                bool = false) {
    FILE* file = fopen(path, "w");
    if (!file) return CUTFalse;
    fprintf(file, "# %g\n", accuracy);
    for (unsigned int i = 0; i < count; ++i) fprintf(file, "%g%c", data[i], i + 1 < count ? ' ' : '\n');
    return fclose(file) == 0 ? CUTTrue : CUTFalse;
}

// Whether every value is within epsilon of the reference; for a reference beyond 1, within that share of it.
inline CUTBoolean cutComparefe(const float* reference, const float* data, unsigned int count, float epsilon) {
    for (unsigned int i = 0; i < count; ++i) {
        const bool close = fabsf(data[i] - reference[i]) <= epsilon * fmaxf(1.0f, fabsf(reference[i]));
        if (!close) return CUTFalse;
    }
    return CUTTrue;
}
