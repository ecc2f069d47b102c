// Each head learns a score that joins the softmax with no value, so that it can attend to nothing.
// A constant 0 in its place gives "softmax plus one".
constexpr int PARAMETERS = 1;

Score sink(Pair at) { return at.parameter(0); }
