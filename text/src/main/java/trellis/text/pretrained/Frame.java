package trellis.text.pretrained;

import java.util.List;

/** The ids that a tokeniser puts before and after a text, such as its begin and end tokens. */
record Frame(List<Integer> before, List<Integer> after) {}
