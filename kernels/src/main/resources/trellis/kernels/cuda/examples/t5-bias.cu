// T5's relative positions (Raffel et al., 2020): each head learns a bias for each of 32 buckets of
// distance. On each side, 8 hold one distance each, and 8 widen up to a distance of 128.
constexpr int PARAMETERS = 32;

Score score(Score s, Pair at) {
  int distance = abs(at.key - at.query);
  // A bucket is a factor of the square root of 2, and so one bit of the square.
  int far = min(distance, 127), bucket = distance < 8 ? distance : 33 - __clz(far * far);
  return s + at.parameter(bucket + (at.key > at.query ? 16 : 0));
}
