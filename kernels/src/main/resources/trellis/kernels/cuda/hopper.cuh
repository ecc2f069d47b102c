// The parts of a kernel for sm_90: the copy engine (TMA) fills tiles of shared memory, a ring of
// barriers passes them from a loading warp to computing warpgroups, and those multiply them with
// wgmma. Copies and products only start here; each says what to wait for.
#pragma once
#include "hopper_wgmma.cuh"

#if __CUDA_ARCH__ != 900
#error "hopper.cuh needs a GPU of compute capability 9.0"
#endif

#define UNROLLED _Pragma("unroll")

// A Java TensorMap. Take it as a `const __grid_constant__` parameter, and never copy it.
struct alignas(64) TensorMap {
  uint64_t opaque[16];
};

namespace hopper {

constexpr int SHARED_LIMIT = 227 << 10;

// A warpgroup is four warps. It computes 64 rows, 16 to a warp.
constexpr int GROUP_THREADS = 128, GROUP_ROWS = 64, ROWS_PER_WARP = 16;

// The shuffle shows the compiler that all lanes agree, so that it uses uniform registers.
__forceinline__ int uniform(int x) { return __shfl_sync(ALL_LANES, x, 0); }
__forceinline__ int warp_index() { return uniform(threadIdx.x / 32); }
__forceinline__ int lane_index() { return threadIdx.x % 32; }

// True in one lane of a whole warp, always the same.
__forceinline__ bool is_elected() {
  int elected;
  asm volatile("{ .reg .pred p; elect.sync _|p, 0xffffffff; selp.b32 %0, 1, 0, p; }"
               : "=r"(elected));
  return elected;
}

__forceinline__ uint32_t shared_address(const void* p) { return __cvta_generic_to_shared(p); }

// The block's dynamic shared memory, as one struct.
template <class T>
__forceinline__ T& shared_as() {
  static_assert(sizeof(T) <= SHARED_LIMIT, "these tiles need more than 227 KB of shared memory");
  extern __shared__ __align__(1024) char hopper_shared[];
  return *reinterpret_cast<T*>(hopper_shared);
}

// A whole warpgroup trades registers with the others. Needs __launch_bounds__(threads, 1).
template <int COUNT>
__forceinline__ void lower_registers_to() {
  asm volatile("setmaxnreg.dec.sync.aligned.u32 %0;" ::"n"(COUNT));
}
template <int COUNT>
__forceinline__ void raise_registers_to() {
  asm volatile("setmaxnreg.inc.sync.aligned.u32 %0;" ::"n"(COUNT));
}

// Comes between ordinary writes to shared memory and a copy or a product that reads them.
__forceinline__ void publish_shared() {
  asm volatile("fence.proxy.async.shared::cta;" ::: "memory");
}

// An mbarrier. A phase ends when all its arrivals, and all the bytes that they announced, are in.
struct Barrier {
  uint64_t state;

  __forceinline__ void init(int arrivals) {
    asm volatile("mbarrier.init.shared.b64 [%0], %1;" ::"r"(shared_address(this)), "r"(arrivals)
                 : "memory");
  }
  __forceinline__ void arrive() {
    asm volatile("mbarrier.arrive.shared.b64 _, [%0];" ::"r"(shared_address(this)) : "memory");
  }
  __forceinline__ void arrive_expecting(int bytes) {
    asm volatile("mbarrier.arrive.expect_tx.shared.b64 _, [%0], %1;" ::"r"(shared_address(this)),
                 "r"(bytes)
                 : "memory");
  }
  __forceinline__ void await(uint32_t parity) {
    asm volatile(
        "{ .reg .pred p; again: mbarrier.try_wait.parity.shared.b64 p, [%0], %1;"
        "@!p bra again; }" ::"r"(shared_address(this)),
        "r"(parity)
        : "memory");
  }
};

// Guards SLOTS buffers through which items 0, 1, 2... pass. Item n lies in buffer n % SLOTS.
template <int SLOTS>
struct Ring {
  Barrier filled[SLOTS], emptied[SLOTS];

  // By one thread, before a __syncthreads().
  __forceinline__ void init(int reading_warps, int filling_threads = 1) {
    UNROLLED for (int s = 0; s < SLOTS; s++) {
      filled[s].init(filling_threads), emptied[s].init(reading_warps);
    }
    publish_shared();
  }
  // The loader waits for room, and gets the barrier for its copies.
  __forceinline__ Barrier& await_room(uint32_t n) {
    emptied[n % SLOTS].await(n / SLOTS % 2 ^ 1);
    return filled[n % SLOTS];
  }
  __forceinline__ void await(uint32_t n) { filled[n % SLOTS].await(n / SLOTS % 2); }
  // By each reading warp as a whole.
  __forceinline__ void release(uint32_t n) {
    if (is_elected()) emptied[n % SLOTS].arrive();
  }
};

// A box of a matrix: from (row, column), but without the rows from `end` on. `end` must not exceed
// the matrix's rows. The map's further dimensions make the cut; see Driver.java.
struct Box {
  static constexpr int FAR = 1 << 30;
  int x, y, z;
  __forceinline__ Box(int row, int column, int end) : x(column) {
    int live = max(0, min(end - row, 256));
    y = FAR - live, z = row + live;
  }
};

__forceinline__ void prefetch(const TensorMap& map) {
  asm volatile("prefetch.tensormap [%0];" ::"l"(&map) : "memory");
}

// By one thread. The barrier must expect the whole box's bytes, even if it is cut off.
__forceinline__ void load_box(void* to, const TensorMap& map, Box box, Barrier& barrier) {
  asm volatile(
      "cp.async.bulk.tensor.4d.shared::cluster.global.mbarrier::complete_tx::bytes "
      "[%0], [%1, {%2, %3, %4, %6}], [%5];" ::"r"(shared_address(to)),
      "l"(&map), "r"(box.x), "r"(box.y), "r"(box.z), "r"(shared_address(&barrier)), "r"(Box::FAR)
      : "memory");
}

// By one thread, which must call await_stores() before the source is reused or the block ends.
__forceinline__ void store_box(const void* from, const TensorMap& map, Box box) {
  asm volatile(
      "cp.async.bulk.tensor.4d.global.shared::cta.bulk_group [%0, {%1, %2, %3, %5}], [%4];" ::"l"(&map),
      "r"(box.x), "r"(box.y), "r"(box.z), "r"(shared_address(from)), "r"(Box::FAR)
      : "memory");
  asm volatile("cp.async.bulk.commit_group;" ::: "memory");
}
__forceinline__ void await_stores() {
  asm volatile("cp.async.bulk.wait_group.read 0;" ::: "memory");
}

// A warpgroup's 64 x COLUMNS floats. Four neighbouring lanes share two rows, eight apart.
template <int COLUMNS>
struct Sums {
  static constexpr int HELD = COLUMNS / 2;
  float x[HELD];

  // x[i] lies in this lane's row number half(i), and in the column lane_column() + column(i).
  static constexpr int half(int i) { return i / 2 % 2; }
  static constexpr int column(int i) { return i / 4 * 8 + i % 2; }

  __forceinline__ void scale(float upper, float lower) {
    UNROLLED for (int i = 0; i < HELD; i++) x[i] *= half(i) ? lower : upper;
  }
  // Keeps the compiler from moving a use of the registers across this point.
  __forceinline__ void pin() {
    UNROLLED for (int i = 0; i < HELD; i++) asm volatile("" : "+f"(x[i])::"memory");
  }
};
// Among its warp's 16 rows.
__forceinline__ int lane_row(int half) { return lane_index() / 4 + 8 * half; }
__forceinline__ int lane_column() { return lane_index() % 4 * 2; }

// The same in bf16, as the left operand of a product: pairs[i] holds x[2 i] and x[2 i + 1].
template <int COLUMNS>
struct Packed {
  static constexpr int HELD = COLUMNS / 4;
  uint32_t pairs[HELD];

  __forceinline__ void round(const Sums<COLUMNS>& from) {
    UNROLLED for (int i = 0; i < HELD; i++) pairs[i] = pack_bf16(from.x[2 * i], from.x[2 * i + 1]);
  }
  __forceinline__ void pin() {
    UNROLLED for (int i = 0; i < HELD; i++) asm volatile("" : "+r"(pairs[i])::"memory");
  }
};

// ROWS x COLUMNS of bf16 in shared memory, as swizzled panels of 64 columns.
template <int ROWS, int COLUMNS>
struct alignas(1024) Tile {
  static_assert(ROWS % 8 == 0 && ROWS <= 256 && COLUMNS % 64 == 0, "a tile is whole boxes");
  static constexpr int PANELS = COLUMNS / 64, PANEL_BYTES = ROWS * 128;
  char panels[PANELS][PANEL_BYTES];

  // By one thread, with a map whose boxes have ROWS rows. The barrier must expect sizeof(Tile).
  __forceinline__ void load(const TensorMap& map, int row, int column, int end, Barrier& barrier) {
    UNROLLED for (int p = 0; p < PANELS; p++) {
      load_box(panels[p], map, Box(row, column + 64 * p, end), barrier);
    }
  }

  // A warp reads its 16 rows, from `first`.
  __forceinline__ void read(int first, Packed<COLUMNS>& to) const {
    UNROLLED for (int c = 0; c < COLUMNS; c += 16) {
      uint32_t* x = to.pairs + c / 4;
      asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
                   : "=r"(x[0]), "=r"(x[1]), "=r"(x[2]), "=r"(x[3])
                   : "r"(lane_address(first, c))
                   : "memory");
    }
  }

  // A warp writes them. publish_shared() must come before a product reads them.
  __forceinline__ void write(int first, const Packed<COLUMNS>& from) {
    UNROLLED for (int c = 0; c < COLUMNS; c += 16) {
      const uint32_t* x = from.pairs + c / 4;
      asm volatile("stmatrix.sync.aligned.m8n8.x4.shared.b16 [%0], {%1, %2, %3, %4};" ::"r"(
                       lane_address(first, c)),
                   "r"(x[0]), "r"(x[1]), "r"(x[2]), "r"(x[3])
                   : "memory");
    }
  }

  // A warp writes its 16 rows to a matrix, by way of this tile's rows from `first`, with a map
  // whose boxes have 16 rows. It must call await_stores() before those rows are reused.
  __forceinline__ void store(int first, const Packed<COLUMNS>& from, const TensorMap& map, int row,
                             int column, int end) {
    __syncwarp();
    write(first, from);
    publish_shared();
    __syncwarp();
    if (row < end && is_elected()) {
      UNROLLED for (int p = 0; p < PANELS; p++) {
        store_box(panels[p] + 128 * first, map, Box(row, column + 64 * p, end));
      }
    }
    __syncwarp();
  }

  // What wgmma takes for the operand whose corner is (first + row, column). All but `first` should
  // be constants, so that a product's descriptors differ by constants.
  __forceinline__ uint64_t descriptor(int first, int row, int column) const {
    constexpr uint64_t SWIZZLE_AND_STRIDE = 1ull << 62 | uint64_t(1024 / 16) << 32;
    uint32_t corner = (shared_address(this) + 128 * first) % (1 << 18) / 16;
    uint32_t within = column / 64 * PANEL_BYTES + 128 * row + column % 64 * 2;
    return SWIZZLE_AND_STRIDE | (corner + (PANEL_BYTES / 16 << 16) + within / 16);
  }

 private:
  __forceinline__ uint32_t lane_address(int first, int column) const {
    int lane = lane_index(), chunk = (column % 64 / 8 + lane / 16) ^ lane % 8;
    return shared_address(panels[column / 64]) + 128 * (first + lane % 16) + 16 * chunk;
  }
};

// Each start_ function below is one product of a whole warpgroup. Products end in order.
template <class... Registers>
__forceinline__ void open_product(Registers&... operands) {
  (operands.pin(), ...);
  asm volatile("wgmma.fence.sync.aligned;" ::: "memory");
}
__forceinline__ void close_product() {
  asm volatile("wgmma.commit_group.sync.aligned;" ::: "memory");
}

// Waits until at most RUNNING products are left. Name the results that are read next.
template <int RUNNING, class... Registers>
__forceinline__ void await_products(Registers&... results) {
  asm volatile("wgmma.wait_group.sync.aligned %0;" ::"n"(RUNNING) : "memory");
  (results.pin(), ...);
}

// d = the dot products of a's 64 rows from `first` with each row of b.
template <int N, int ROWS, int DEPTH>
__forceinline__ void start_dots(Sums<N>& d, const Tile<ROWS, DEPTH>& a, int first,
                                const Tile<N, DEPTH>& b) {
  open_product();
  UNROLLED for (int k = 0; k < DEPTH; k += 16) {
    wgmma<0>(d.x, a.descriptor(first, 0, k), b.descriptor(0, 0, k), k > 0);
  }
  close_product();
}

// The same with a in registers, which spares shared memory a third to a half of its reads.
template <int N, int DEPTH>
__forceinline__ void start_dots(Sums<N>& d, Packed<DEPTH>& a, const Tile<N, DEPTH>& b) {
  open_product(a);
  UNROLLED for (int k = 0; k < DEPTH; k += 16) {
    wgmma<0>(d.x, a.pairs + k / 4, b.descriptor(0, 0, k), k > 0);
  }
  close_product();
}

// d = weighted sums of b's rows, plus d if `adds`.
template <int N, int DEPTH>
__forceinline__ void start_weighted(Sums<N>& d, Packed<DEPTH>& weights, const Tile<DEPTH, N>& b,
                                    bool adds = true) {
  open_product(d, weights);
  UNROLLED for (int k = 0; k < DEPTH; k += 16) {
    wgmma<1>(d.x, weights.pairs + k / 4, b.descriptor(0, k, 0), adds || k > 0);
  }
  close_product();
}

// d = the transpose of a, times b.
template <int N, int DEPTH>
__forceinline__ void start_transposed(Sums<N>& d, const Tile<DEPTH, GROUP_ROWS>& a,
                                      const Tile<DEPTH, N>& b) {
  open_product();
  UNROLLED for (int k = 0; k < DEPTH; k += 16) {
    wgmma<1>(d.x, a.descriptor(0, k, 0), b.descriptor(0, k, 0), k > 0);
  }
  close_product();
}

}  // namespace hopper
