// Forgetting attention (Lin et al., 2025): a score falls by the logarithms of the forget gates that
// lie between its key and its query. A token's data are each head's running sum of those logarithms.
#ifndef HEADS
#define HEADS 8
#endif
constexpr int TOKEN_DATA = HEADS;

Score score(Score s, Pair at) {
  Score kept = at.of_query(at.head) - at.of_key(at.head);
  return at.key <= at.query ? s + kept : s - kept;
}
