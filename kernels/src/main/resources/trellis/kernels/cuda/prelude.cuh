// What every kernel sees, ours and users', in place of the toolkit's headers.
#pragma once

typedef unsigned char uint8_t;
typedef unsigned short uint16_t;
typedef int int32_t;
typedef unsigned int uint32_t;
typedef long long int64_t;
typedef unsigned long long uint64_t;

#define INFINITY __int_as_float(0x7f800000)
constexpr float LOG2_E = 1.4426950408889634f;
constexpr uint32_t ALL_LANES = 0xffffffffu;

// Rounds two floats to bf16. The first takes the low half, which comes first in memory.
__forceinline__ uint32_t pack_bf16(float first, float second) {
  uint32_t pair;
  asm("cvt.rn.bf16x2.f32 %0, %1, %2;" : "=r"(pair) : "f"(second), "f"(first));
  return pair;
}
__forceinline__ float first_bf16(uint32_t pair) { return __uint_as_float(pair << 16); }
__forceinline__ float second_bf16(uint32_t pair) { return __uint_as_float(pair & 0xffff0000u); }

// Converts to and from float by itself; all arithmetic is done in float.
struct bf16 {
  uint16_t bits;
  bf16() = default;
  __forceinline__ bf16(float value) : bits(pack_bf16(value, 0.f)) {}
  __forceinline__ operator float() const { return first_bf16(bits); }
};

// The type of activations.
#if REAL_IS_BF16
typedef bf16 real;
#else
typedef float real;
#endif

// A Java Matrix. An absent one has no data.
template <class T>
struct Matrix {
  T* data;
  int rows, columns;
  int64_t stride;
  __forceinline__ T* row(int r) const { return data + r * stride; }
  __forceinline__ T& operator()(int r, int c) const { return row(r)[c]; }
  __forceinline__ T& operator[](int c) const { return data[c]; }
  __forceinline__ explicit operator bool() const { return data != nullptr; }
};

// From sm_90, a built-in kernel is launched while its predecessor still runs, which hides the gap
// between them. It must wait for the predecessor's results, and may let its successor be launched.
__forceinline__ void await_predecessor() {
#if __CUDA_ARCH__ >= 900
  asm volatile("griddepcontrol.wait;" ::: "memory");
#endif
}
__forceinline__ void admit_successor() {
#if __CUDA_ARCH__ >= 900
  asm volatile("griddepcontrol.launch_dependents;");
#endif
}
__forceinline__ void await_inputs() {
  await_predecessor();
  admit_successor();
}

// 2^x in one instruction.
__forceinline__ float fast_exp2(float x) {
  float y;
  asm("ex2.approx.ftz.f32 %0, %1;" : "=f"(y) : "f"(x));
  return y;
}

// The sum or the maximum over each aligned group of LANES lanes, in all of them.
template <int LANES = 32>
__forceinline__ float warp_sum(float x) {
#pragma unroll
  for (int step = LANES / 2; step > 0; step /= 2) x += __shfl_xor_sync(ALL_LANES, x, step);
  return x;
}
template <int LANES = 32>
__forceinline__ float warp_max(float x) {
#pragma unroll
  for (int step = LANES / 2; step > 0; step /= 2) x = fmaxf(x, __shfl_xor_sync(ALL_LANES, x, step));
  return x;
}
