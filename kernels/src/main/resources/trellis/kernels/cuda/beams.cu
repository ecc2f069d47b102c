// A step of search, as Beams.java defines it, in two kernels. The first streams the logits once, on
// the whole device however few the rows, and leaves a summary of each segment. In the second a
// block owns a slot: its warps list the rows' candidates, one selects, and all keep the books.
#include "beam_candidates.cuh"
#include "beam_nucleus.cuh"
#include "beam_selection.cuh"

// A thread reads 16 logits at once, and SEGMENT / 16 neighbouring lanes share a segment.
extern "C" __global__ void __launch_bounds__(SCAN_THREADS)
    beams_scan(Settings settings, Queue queue, State state, Matrix<float> logits) {
  constexpr int LANES = SEGMENT / 16;
  await_inputs();
  int parts = (settings.classes + 16 * SCAN_THREADS - 1) / (16 * SCAN_THREADS);
  int row = blockIdx.x / parts, segment = (blockIdx.x % parts * SCAN_THREADS + threadIdx.x) / LANES;
  auto column = [&](int i) {
    return segment * SEGMENT + 4 * (i / 4 * LANES + threadIdx.x % LANES) + i % 4;
  };
  int first = blockIdx.x % parts * 16 * SCAN_THREADS;
  exclude(settings, queue, state, row, logits.row(row), first, first + 16 * SCAN_THREADS);
  float x[16];
#pragma unroll
  for (int i = 0; i < 16; i += 4) {
    float4 four = {};
    if (column(i) < settings.classes) {
      four = *reinterpret_cast<const float4*>(&logits(row, column(i)));
    }
    x[i] = four.x, x[i + 1] = four.y, x[i + 2] = four.z, x[i + 3] = four.w;
  }
  if (column(15) >= settings.classes) {
#pragma unroll
    for (int i = 0; i < 16; i++) x[i] = column(i) < settings.classes ? x[i] : -INFINITY;
  }
  float top = -INFINITY, sum = 0;
#pragma unroll
  for (float logit : x) top = fmaxf(top, logit);
  top = warp_max<LANES>(top);
  float maximum = fmaxf(top, -1e30f);
#pragma unroll
  for (float logit : x) sum += fast_exp2((logit - maximum) * LOG2_E);
  sum = warp_sum<LANES>(sum);
  if (DRAWS && state.positions[row] >= 0) {
    Draw draw(state, queue.jobs.row(state.slots(JOB, row)), row, state.positions[row]);
    top = -INFINITY;
#pragma unroll
    for (int i = 0; i < 16; i++) top = fmaxf(top, draw.rank(x[i], column(i)));
    top = warp_max<LANES>(top);
  }
  if (threadIdx.x % LANES == 0 && column(0) < settings.classes) {
    reinterpret_cast<Summary*>(state.segments.row(row))[segment] = {maximum, sum, top};
  }
}

// Gives a slot a job, or makes it idle if that is -1. The work is shared by `threads` threads.
__forceinline__ void begin_job(const Settings& settings, const Queue& queue, const State& state,
                               const Results& results, int slot, int index, int thread,
                               int threads) {
  int first_row = slot * settings.beam;
  const int* job = queue.jobs.row(max(0, index));
  ROLLED for (int i = thread; i < JOB; i += threads) state.slots(i, slot) = index < 0 ? 0 : job[i];
  if (thread == 0) {
    state.slots(JOB, slot) = index;
    state.slots(STEP, slot) = state.slots(FINISHED, slot) = 0;
    state.slots(LIMIT, slot) = index < 0 ? 0 : job[MAX_LENGTH];
  }
  ROLLED for (int chain = thread; index >= 0 && chain < job[CHAINS]; chain += threads) {
    state.links(first_row, chain) = queue.rules[job[RULES] + job[CHAINS_START] + chain];
  }
  ROLLED for (int k = thread; k < settings.beam; k += threads) {
    int row = first_row + k;
    bool live = index >= 0 && k == 0;
    state.tokens[row] = state.history(row, 0) = live ? job[BEGIN] : -1;
    state.positions[row] = live ? 0 : -1;
    state.scores[row] = live ? 0.f : -INFINITY;
    if (index >= 0) results.lengths[index * settings.beam + k] = 0;
  }
}

// One block, with a thread for each slot. An idle slot's place in line is the number of idle slots
// before it, so the same slots get the same jobs on every run.
extern "C" __global__ void __launch_bounds__(ADMIT_THREADS)
    beams_admit(Settings settings, Queue queue, State state, Results results) {
  __shared__ int idle_in_warp[ADMIT_THREADS / 32];
  await_inputs();
  int taken = state.slots(TAKEN, 0), warp = threadIdx.x / 32;
  ROLLED for (int first = 0; first < state.slots.columns; first += ADMIT_THREADS) {
    int slot = first + threadIdx.x;
    bool idle = slot < state.slots.columns;
    if (idle && state.slots(LIMIT, slot) > 0) {
      idle = queue.jobs(state.slots(JOB, slot), MAX_LENGTH) == 0;
    }
    uint32_t lanes = __ballot_sync(ALL_LANES, idle);
    if (lane() == 0) idle_in_warp[warp] = __popc(lanes);
    __syncthreads();
    int place = taken + __popc(lanes & ((1u << lane()) - 1));
    ROLLED for (int earlier = 0; earlier < warp; earlier++) place += idle_in_warp[earlier];
    int job = idle && place < queue.jobs.rows ? max(-1, queue.jobs(place, LINE)) : -1;
    if (idle) begin_job(settings, queue, state, results, slot, job, 0, 1);
    taken += __syncthreads_count(job >= 0);
  }
  if (threadIdx.x == 0) state.slots(TAKEN, 0) = taken;
}

// A job's best finished hypotheses.
struct Ledger {
  float merit[MAX_BEAM];  // Each result's score after the length penalty.
  int row[MAX_BEAM];      // The row that a result is to be copied from now, or -1.
  int finished;
  bool over;
};

// One warp selects, and enters the finished candidates.
__forceinline__ void decide(const Settings& settings, const Candidates& candidates,
                            const Results& results, const int* job, int first_result, int step,
                            int finished, const Draw& draw, const float* logits,
                            Selection& selection, Ledger& ledger) {
  int beam = settings.beam, length = step + 1;
  float penalty = powf(length, -settings.length_penalty);
  ROLLED for (int i = lane(); i < beam; i += 32) {
    int result = first_result + i;
    ledger.row[i] = -1;
    ledger.merit[i] = i < finished ? results.scores[result] *
                                         powf(results.lengths[result], -settings.length_penalty)
                                   : -INFINITY;
  }
  auto extreme = [&](float sign) {
    Best found;
    ROLLED for (int i = lane(); i < beam; i += 32) found.offer({sign * ledger.merit[i], i});
    return found.of_warp();
  };
  Selector selector = {settings, candidates, selection};
  selector.select(job, draw, logits, [&](int row, float score) {
    Best worst = extreme(-1);
    finished = min(beam, finished + 1);
    __syncwarp();
    if (lane() == 0 && score * penalty > -worst.score) {
      ledger.merit[worst.index] = score * penalty, ledger.row[worst.index] = row;
      results.scores[first_result + worst.index] = score;
      results.lengths[first_result + worst.index] = length;
    }
    __syncwarp();
  });
  bool over =
      selector.live == 0 || (finished == beam && selection.score[0] * penalty <= extreme(1).score);
  if (lane() == 0) ledger.finished = finished, ledger.over = over;
}

extern "C" __global__ void __launch_bounds__(32 * MOST_WARPS, 1)
    beams_advance(Settings settings, Queue queue, State state, Results results,
                  Matrix<float> logits, Guess guess) {
  constexpr int NEAR = 512;  // So many candidates are kept in shared memory.
  __shared__ float near_scores[NEAR];
  __shared__ int near_tokens[NEAR], near_owed[NEAR], job[JOB_COLUMNS];
  __shared__ Selection selection;
  __shared__ Ledger ledger;
  await_inputs();
  int slot = blockIdx.x, beam = settings.beam, first_row = slot * beam;
  int job_index = state.slots(JOB, slot), step = state.slots(STEP, slot), length = step + 1;
  int finished = state.slots(FINISHED, slot), limit = state.slots(LIMIT, slot);
  if (job_index < 0 || guess.misses(state, slot)) return;
  if (threadIdx.x < JOB_COLUMNS) job[threadIdx.x] = queue.jobs(job_index, threadIdx.x);
  __syncthreads();

  Draw draw(state, job, first_row, step);
  int chains = job[CHAINS], width = 1 + draw.choices(settings) + chains;
  auto table = [&](auto* near, auto far) {
    bool fits = beam * width <= NEAR;
    return decltype(far){fits ? near : far.row(first_row), beam, width, fits ? width : far.stride};
  };
  Candidates candidates = {table(near_scores, state.candidates.scores),
                           table(near_tokens, state.candidates.tokens),
                           table(near_owed, state.candidates.owed)};
  ROLLED for (int k = threadIdx.x / 32; k < beam; k += blockDim.x / 32) {
    propose(settings, queue, state, logits, job, first_row + k, limit, candidates, k);
  }
  __syncthreads();
  if (threadIdx.x < 32) {
    decide(settings, candidates, results, job, job_index * beam, step, finished, draw,
           logits.row(first_row), selection, ledger);
  }
  __syncthreads();

  // Rows take their parents' ancestors and links by way of scratch, since they overwrite them.
  auto ancestor = [&](int k, int position) {
    return position == step ? first_row + k : state.ancestors(first_row + k, position);
  };
  int moving = length + chains;
  ROLLED for (int i = threadIdx.x; i < beam * moving; i += blockDim.x) {
    int k = i / moving, at = i % moving;
    if (ledger.row[k] >= 0 && at > 0 && at < length) {
      results.tokens(job_index * beam + k, at - 1) = state.history(ancestor(ledger.row[k], at), at);
    }
    if (k >= selection.live) continue;
    int parent = selection.parent[k];
    state.moved(first_row + k, at) =
        at < length
            ? ancestor(parent, at)
            : follow(&queue.rules[job[RULES]], state.links(first_row + parent, at - length),
                     selection.token[k]);
  }
  __syncthreads();
  if (ledger.over) {
    return begin_job(settings, queue, state, results, slot, -1, threadIdx.x, blockDim.x);
  }

  ROLLED for (int i = threadIdx.x; i < selection.live * moving; i += blockDim.x) {
    int row = first_row + i / moving, at = i % moving;
    (at < length ? state.ancestors(row, at) : state.links(row, at - length)) = state.moved(row, at);
  }
  ROLLED for (int k = threadIdx.x; k < beam; k += blockDim.x) {
    int row = first_row + k;
    bool live = k < selection.live;
    state.tokens[row] = state.history(row, length) = live ? selection.token[k] : -1;
    state.positions[row] = live ? length : -1;
    state.scores[row] = live ? selection.score[k] : -INFINITY;
  }
  if (threadIdx.x == 0) {
    state.slots(STEP, slot) = length, state.slots(FINISHED, slot) = ledger.finished;
    if (selection.closes) state.slots(LIMIT, slot) = length + 1 + selection.owed[0];
  }
}
