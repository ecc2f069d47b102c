// One step of search against a paged cache, where the time goes to reading that cache. A tile packs
// the grouped heads of a slot's hypotheses, so that they read each key of the prompt once between
// them. SPLITS blocks share out a tile's keys, so that even one sequence fills the card. Each leaves
// a partial softmax, and a second launch merges those in a fixed order.
#if REAL_IS_BF16
#include "attention_decode_mma.cuh"
#else
#include "attention_decode_f32.cuh"
#endif

// Blocks count key heads first, whose columns are neighbours in memory, and then tiles and slots.
// `partial` has SPLITS parts for each head of each row.
extern "C" __global__ void __launch_bounds__(32 * DECODE_WARPS, DECODE_BLOCKS)
    attention_decode(const __grid_constant__ Decode a, Matrix<Part> partial) {
  __shared__ Part parts[PARTS][ROWS];
  await_inputs();
  int key_heads = a.heads / HEADS_PER_KEY, tiles = (a.cache.beam() * HEADS_PER_KEY + ROWS - 1) / ROWS;
  int key_head = blockIdx.x % key_heads, rank = blockIdx.x / key_heads;
  QueryTile tile{a, SlotLog(a.cache, rank / tiles), key_head, rank % tiles * ROWS};
  Decoder decoder(tile);
  Runs<Decoder::KEYS> runs(tile, blockIdx.y * DECODE_WARPS + __shfl_sync(ALL_LANES, threadIdx.x / 32, 0));
  // Entries are looked up a run ahead, so that the keys' loads never wait for the page table.
  int key = threadIdx.x % Decoder::KEYS, entry = tile.entry(runs, key);
  tile.log.append(a.in, key_head, tile.log.slot * tile.log.beam, tile.log.beam);
#pragma unroll 1
  while (runs.exists()) {
    Run run = runs;
    runs.advance();
    int next = tile.entry(runs, key);
    decoder.add(run, entry);
    entry = next;
  }
  decoder.finish(parts);
  __syncthreads();

  for (int n = threadIdx.x; n < ROWS * VALUE_SIZE && tile.has(n / VALUE_SIZE); n += blockDim.x) {
    int column = n % VALUE_SIZE;
    Query query = tile.query(n / VALUE_SIZE);
    Merged all;
    UNROLLED for (int p = 0; p < PARTS; p++) all.add(parts[p][n / VALUE_SIZE], column);
    if (SPLITS == 1) {
      query.write(a, column, all);
    } else {
      Part& part = partial[(query.row * a.heads + query.head) * SPLITS + blockIdx.y];
      part.values[column] = all.value;
      if (column == 0) part.top = all.top, part.sum = all.sum;
    }
  }
}

constexpr int MERGING_WARPS = 8;

// A block takes 32 columns of one head of one row, and its warps share out the parts.
extern "C" __global__ void __launch_bounds__(32 * MERGING_WARPS)
    attention_decode_merge(const __grid_constant__ Decode a, Matrix<Part> partial) {
  __shared__ float tops[MERGING_WARPS], totals[MERGING_WARPS], values[MERGING_WARPS][32];
  await_inputs();
  int warp = threadIdx.x / 32, lane = threadIdx.x % 32, column = blockIdx.y * 32 + lane;
  int row = blockIdx.x / a.heads, step = a.cache.positions[row];
  Query query{row, int(blockIdx.x % a.heads), step < 0 ? -1 : step + a.cache.prompts[row / a.cache.beam()]};
  Merged some, all;
#pragma unroll 8
  for (int p = warp; p < SPLITS; p += MERGING_WARPS) {
    some.add(partial[blockIdx.x * SPLITS + p], min(column, VALUE_SIZE - 1));
  }
  values[warp][lane] = some.value;
  if (lane == 0) tops[warp] = some.top, totals[warp] = some.sum;
  __syncthreads();
  if (warp > 0 || column >= VALUE_SIZE) return;
  UNROLLED for (int w = 0; w < MERGING_WARPS; w++) all.add(tops[w], totals[w], values[w][lane]);
  query.write(a, column, all);
}
