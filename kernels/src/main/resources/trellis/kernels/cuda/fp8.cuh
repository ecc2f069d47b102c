// The two 8-bit floats, from sm_89. Like bf16, they convert to and from float by themselves.
#pragma once

#if __CUDA_ARCH__ >= 890
// pack() rounds two floats, and clips at the largest finite value. The first comes first in memory.
#define FP8_TYPE(name)                                                                         \
  struct name {                                                                                \
    uint8_t bits;                                                                              \
    static __forceinline__ uint32_t pack(float first, float second) {                          \
      uint16_t pair;                                                                           \
      asm("cvt.rn.satfinite." #name "x2.f32 %0, %1, %2;" : "=h"(pair) : "f"(second), "f"(first)); \
      return pair;                                                                             \
    }                                                                                          \
    name() = default;                                                                          \
    __forceinline__ name(float value) : bits(pack(value, 0.f)) {}                              \
    __forceinline__ operator float() const {                                                   \
      float value;                                                                             \
      asm("{ .reg .b32 both; .reg .b16 low, high; cvt.rn.f16x2." #name "x2 both, %1;"          \
          " mov.b32 {low, high}, both; cvt.f32.f16 %0, low; }"                                 \
          : "=f"(value)                                                                        \
          : "h"(uint16_t(bits)));                                                              \
      return value;                                                                            \
    }                                                                                          \
  };
FP8_TYPE(e4m3)
FP8_TYPE(e5m2)
#endif
