// What a formula's generated code reads and calls, in its own kernel or inside another. That kernel
// first defines Cursor, KEPT, SLOTS, THREADS and TEAM.
#pragma once

// The sources of inputs. Each gives a row's first element, and the vector at a column.
template <class T, bool LOOKED_UP>
struct Memory {
  const T* row;
  int64_t column_step;
  bool absent = false;

  __forceinline__ Memory(const Cursor& at, const Operand<T>& x) : column_step(x.column_step) {
    int source_row = at.source_row();
    if constexpr (LOOKED_UP) {
      source_row = x.ids[x.ids.columns == 1 ? 0 : source_row];
      absent = source_row < 0;
    }
    row = at.start(x, source_row);
  }
  __forceinline__ float first() const { return absent ? 0.f : float(*row); }
  __forceinline__ auto operator()(int column) const {
    if constexpr (VECTOR == 1) {
      return Floats{absent ? 0.f : float(row[column * column_step])};
    } else {
      return absent ? Vector<T>{} : load(row + column);
    }
  }
};

// This thread's vectors of an input.
template <class Source, bool SWAPPED>
struct Input {
  const Cursor& at;
  Source source;
  decltype(source(0)) kept[SLOTS];

  template <class Argument>
  __forceinline__ Input(const Cursor& at, const Argument& x) : at(at), source(at, x) {
    if constexpr (KEPT) at.each([&](int i, int column) { kept[i] = read(column); });
  }
  __forceinline__ auto read(int column) const {
    return source(SWAPPED ? at.swapped(column) : column);
  }
  __forceinline__ auto operator()(int i, int column) const { return KEPT ? kept[i] : read(column); }
};

// Unlike fmaxf, it passes a NaN on.
__forceinline__ float maximum(float a, float b) { return a > b || a != a ? a : b; }

__forceinline__ float sigmoid(float x) { return __fdividef(1.f, 1.f + fast_exp2(-LOG2_E * x)); }

template <int N>
__forceinline__ void row_sums(float (&values)[N]) {
  team_sum<THREADS, TEAM>(values);
}
template <int N>
__forceinline__ void row_maxima(float (&values)[N]) {
  team_reduce<THREADS, TEAM>(values, [](float a, float b) { return maximum(a, b); });
}
