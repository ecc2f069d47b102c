// Rotary positions (Su et al., 2021): each pair of columns turns by an angle that grows with the
// position, so that a score depends on the distance between its query and its key.
Score rotated(Features x, int column, Token at) {
  constexpr int HALF = HEAD_SIZE / 2;
  float angle = at.position * powf(10000.f, -float(column % HALF) / HALF);
  Score partner = column < HALF ? -x[column + HALF] : x[column - HALF];
  return x[column] * cosf(angle) + partner * sinf(angle);
}

Score query(Features x, int column, Token at) { return rotated(x, column, at); }
Score key(Features x, int column, Token at) { return rotated(x, column, at); }
