// Drops weights after the softmax, in training.
#ifndef PERCENT
#define PERCENT 10
#endif

float keep(Pair at) { return at.random() < PERCENT / 100.f ? 0 : 100.f / (100 - PERCENT); }
