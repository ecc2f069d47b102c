// A matrix among a formula's inputs or outputs.
#pragma once

// A step of zero repeats a value.
template <class T>
struct Operand {
  Matrix<T> values;
  Matrix<int> ids;
  int64_t row_step, column_step;
  int head_step, accumulate;
};
