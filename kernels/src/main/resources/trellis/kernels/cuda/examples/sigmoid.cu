// Sigmoid attention: each weight stands alone, and starts near one over the number of keys.
Score weight(Score s, Pair at) { return logistic(s - logf(at.keys())); }
