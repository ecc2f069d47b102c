// Documents that are packed into one sequence see nothing of each other. A token's datum is its
// document's number.
constexpr int TOKEN_DATA = 1;

bool visible(Pair at) { return at.of_query(0).value == at.of_key(0).value; }
