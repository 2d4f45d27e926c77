// What CUDA 13 removed from Thrust and CUB. It is included only for code that asks for one of these names.
#pragma once

namespace thrust {
template <class Argument, class Result>
struct unary_function {
    typedef Argument argument_type;
    typedef Result result_type;
};

template <class First, class Second, class Result>
struct binary_function {
    typedef First first_argument_type;
    typedef Second second_argument_type;
    typedef Result result_type;
};

template <class T = void>
struct identity {
    __host__ __device__ const T& operator()(const T& value) const { return value; }
};

template <>
struct identity<void> {
    template <class T>
    __host__ __device__ T operator()(T value) const { return value; }
};
}  // namespace thrust

#define GRADER_OPERATOR(name, value)                                                                  \
    struct name {                                                                                     \
        template <class A, class B>                                                                   \
        __host__ __device__ auto operator()(const A& a, const B& b) const { return value; }           \
    };

namespace cub {
GRADER_OPERATOR(Sum, a + b)
GRADER_OPERATOR(Difference, a - b)
GRADER_OPERATOR(Max, b > a ? b : a)
GRADER_OPERATOR(Min, b < a ? b : a)
GRADER_OPERATOR(Equality, a == b)
GRADER_OPERATOR(Inequality, a != b)
}  // namespace cub
#undef GRADER_OPERATOR
