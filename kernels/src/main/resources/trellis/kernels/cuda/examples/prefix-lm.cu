// A prefix language model: every token sees the whole prefix, and otherwise only the past. A token's
// datum is the length of its sequence's prefix. Use it without a causal mask.
constexpr int TOKEN_DATA = 1;

bool visible(Pair at) { return at.key <= at.query || at.key < at.of_query(0).value; }
