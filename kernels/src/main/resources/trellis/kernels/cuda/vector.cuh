// Eight neighbouring elements, moved 16 bytes at a time; or, in a source that is compiled as
// UNALIGNED, a single element, which serves any width.
#pragma once

#define EACH_ELEMENT(j) _Pragma("unroll") for (int j = 0; j < VECTOR; j++)

// As stored: bf16 stays packed, and so takes half the registers, until an element is read.
template <class T>
struct Vector;

#ifdef UNALIGNED
constexpr int VECTOR = 1;

template <class T>
struct Vector {
  float value;
  __forceinline__ float& operator[](int) { return value; }
  __forceinline__ float operator[](int) const { return value; }
  static __forceinline__ Vector from(const Vector<float>& x) { return {T(x.value)}; }
};
typedef Vector<float> Floats;

template <class T>
__forceinline__ Vector<T> load(const T* from) {
  return {*from};
}
template <class T>
__forceinline__ void store(T* to, const Floats& x) {
  *to = x.value;
}
#else
constexpr int VECTOR = 8;

template <>
struct __align__(16) Vector<float> {
  float values[VECTOR];
  __forceinline__ float& operator[](int j) { return values[j]; }
  __forceinline__ float operator[](int j) const { return values[j]; }
  static __forceinline__ Vector from(const Vector& x) { return x; }
};
typedef Vector<float> Floats;

template <>
struct __align__(16) Vector<bf16> {
  uint32_t pairs[VECTOR / 2];
  __forceinline__ float operator[](int j) const {
    return j % 2 ? second_bf16(pairs[j / 2]) : first_bf16(pairs[j / 2]);
  }
  static __forceinline__ Vector from(const Floats& x) {
    return {{pack_bf16(x[0], x[1]), pack_bf16(x[2], x[3]), pack_bf16(x[4], x[5]),
             pack_bf16(x[6], x[7])}};
  }
};

__forceinline__ Vector<bf16> load(const bf16* from) {
  uint4 x = *reinterpret_cast<const uint4*>(from);
  return {{x.x, x.y, x.z, x.w}};
}
__forceinline__ Floats load(const float* from) {
  float4 x = reinterpret_cast<const float4*>(from)[0], y = reinterpret_cast<const float4*>(from)[1];
  return {{x.x, x.y, x.z, x.w, y.x, y.y, y.z, y.w}};
}

__forceinline__ void store(bf16* to, const Floats& values) {
  Vector<bf16> x = Vector<bf16>::from(values);
  *reinterpret_cast<uint4*>(to) = make_uint4(x.pairs[0], x.pairs[1], x.pairs[2], x.pairs[3]);
}
__forceinline__ void store(float* to, const Floats& x) {
  reinterpret_cast<float4*>(to)[0] = make_float4(x[0], x[1], x[2], x[3]);
  reinterpret_cast<float4*>(to)[1] = make_float4(x[4], x[5], x[6], x[7]);
}
#endif

// Hides where a vector came from. Otherwise the compiler unpacks bf16 once for all passes, and
// needs twice the registers.
__forceinline__ Vector<bf16> afresh(Vector<bf16> x) {
#ifndef UNALIGNED
#pragma unroll
  for (uint32_t& pair : x.pairs) asm volatile("" : "+r"(pair));
#endif
  return x;
}
__forceinline__ Floats afresh(const Floats& x) { return x; }

// The vector {f(0), f(1), ...}.
template <class F>
__forceinline__ Floats vector_of(F f) {
  Floats x;
  EACH_ELEMENT(j) x[j] = f(j);
  return x;
}

// In a grid with one thread for each vector of a matrix: this thread's.
struct Place {
  int row, column;
  bool exists;
  template <class T>
  __forceinline__ explicit Place(const Matrix<T>& shape) {
    uint32_t per_row = (shape.columns + VECTOR - 1) / VECTOR;
    uint32_t index = blockIdx.x * blockDim.x + threadIdx.x;
    row = index / per_row;
    column = index % per_row * VECTOR;
    exists = row < shape.rows;
  }
  template <class T>
  __forceinline__ T* in(const Matrix<T>& x) const {
    return &x(row, column);
  }
};
