// The wgmma instruction for bf16, at each width. PTX wants every register named, hence the macros.
#pragma once

#define WGMMA_4(i) "+f"(d[i]), "+f"(d[i + 1]), "+f"(d[i + 2]), "+f"(d[i + 3])
#define WGMMA_16(i) WGMMA_4(i), WGMMA_4(i + 4), WGMMA_4(i + 8), WGMMA_4(i + 12)

#define WGMMA_NAMES_32 "%0,%1,%2,%3,%4,%5,%6,%7,%8,%9,%10,%11,%12,%13,%14,%15"
#define WGMMA_NAMES_64 \
  WGMMA_NAMES_32 ",%16,%17,%18,%19,%20,%21,%22,%23,%24,%25,%26,%27,%28,%29,%30,%31"
#define WGMMA_NAMES_96 \
  WGMMA_NAMES_64 ",%32,%33,%34,%35,%36,%37,%38,%39,%40,%41,%42,%43,%44,%45,%46,%47"
#define WGMMA_NAMES_128 \
  WGMMA_NAMES_96 ",%48,%49,%50,%51,%52,%53,%54,%55,%56,%57,%58,%59,%60,%61,%62,%63"
#define WGMMA_NAMES_160 \
  WGMMA_NAMES_128 ",%64,%65,%66,%67,%68,%69,%70,%71,%72,%73,%74,%75,%76,%77,%78,%79"
#define WGMMA_NAMES_192 \
  WGMMA_NAMES_160 ",%80,%81,%82,%83,%84,%85,%86,%87,%88,%89,%90,%91,%92,%93,%94,%95"
#define WGMMA_NAMES_256 \
  WGMMA_NAMES_192 ",%96,%97,%98,%99,%100,%101,%102,%103,%104,%105,%106,%107,%108,%109,%110,%111" \
  ",%112,%113,%114,%115,%116,%117,%118,%119,%120,%121,%122,%123,%124,%125,%126,%127"
#define WGMMA_SUMS_32 WGMMA_16(0)
#define WGMMA_SUMS_64 WGMMA_SUMS_32, WGMMA_16(16)
#define WGMMA_SUMS_96 WGMMA_SUMS_64, WGMMA_16(32)
#define WGMMA_SUMS_128 WGMMA_SUMS_96, WGMMA_16(48)
#define WGMMA_SUMS_160 WGMMA_SUMS_128, WGMMA_16(64)
#define WGMMA_SUMS_192 WGMMA_SUMS_160, WGMMA_16(80)
#define WGMMA_SUMS_256 WGMMA_SUMS_192, WGMMA_16(96), WGMMA_16(112)

#define WGMMA(N, adds, operands)                                                       \
  "{ .reg .pred p; setp.ne.b32 p, %" #adds ", 0; wgmma.mma_async.sync.aligned.m64n" #N \
  "k16.f32.bf16.bf16 {" WGMMA_NAMES_##N "}, " operands "; }"

// d [64, N] = a [64, 16] b [16, N], plus d if `adds`. The left operand is a descriptor or four
// registers. The depth runs along a tile's rows or, if transposed, down its columns. A to G number
// the inputs.
#define WGMMA_WIDTH(N, A, B, C, D, E, F, G)                                                \
  template <int A_TRANSPOSED, int B_TRANSPOSED = A_TRANSPOSED>                             \
  __forceinline__ void wgmma(float (&d)[N / 2], uint64_t a, uint64_t b, int adds) {        \
    asm volatile(WGMMA(N, A, "%" #B ", %" #C ", p, 1, 1, %" #D ", %" #E)                   \
                 : WGMMA_SUMS_##N                                                          \
                 : "r"(adds), "l"(a), "l"(b), "n"(A_TRANSPOSED), "n"(B_TRANSPOSED));       \
  }                                                                                        \
  template <int B_TRANSPOSED>                                                              \
  __forceinline__ void wgmma(float (&d)[N / 2], const uint32_t* a, uint64_t b, int adds) { \
    asm volatile(WGMMA(N, A, "{%" #B ",%" #C ",%" #D ",%" #E "}, %" #F ", p, 1, 1, %" #G)  \
                 : WGMMA_SUMS_##N                                                          \
                 : "r"(adds), "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "l"(b),          \
                   "n"(B_TRANSPOSED));                                                     \
  }

namespace hopper {
WGMMA_WIDTH(32, 16, 17, 18, 19, 20, 21, 22)
WGMMA_WIDTH(64, 32, 33, 34, 35, 36, 37, 38)
WGMMA_WIDTH(96, 48, 49, 50, 51, 52, 53, 54)
WGMMA_WIDTH(128, 64, 65, 66, 67, 68, 69, 70)
WGMMA_WIDTH(160, 80, 81, 82, 83, 84, 85, 86)
WGMMA_WIDTH(192, 96, 97, 98, 99, 100, 101, 102)
WGMMA_WIDTH(256, 128, 129, 130, 131, 132, 133, 134)
}  // namespace hopper
