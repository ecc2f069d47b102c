// The steps that a tile takes along the other side, without those that `visible` hides.
//
// attention_routes.cu lists them once for each head and tile, since they rest on positions alone.
// An entry has the step's number in its upper half, and two bits for each part of the tile.
#pragma once

constexpr uint32_t SEES_SOME = 1, SEES_ALL = 2, END_OF_ROUTE = 0xffff0000u;

// Without LISTED it takes every step, and costs nothing.
template <int STEP_ROWS, bool LISTED>
struct Route {
  int from;  // The step's first row. After the last step it lies past any sequence's end.
  const uint32_t* place;
  uint32_t entry;

  // `routes` is [heads * tiles, steps + 1]. Unless listed, the route starts at row `begin`.
  static __forceinline__ Route start(const Matrix<uint32_t>& routes, int heads, int head, int tile,
                                     int begin) {
    return LISTED ? at(routes.row(routes.rows / heads * head + tile)) : Route{begin};
  }
  __forceinline__ Route next() const { return LISTED ? at(place + 1) : Route{from + STEP_ROWS}; }
  __forceinline__ bool sees_some(int part) const { return !LISTED || entry >> 2 * part & SEES_SOME; }
  __forceinline__ bool sees_all(int part) const { return LISTED && entry >> 2 * part & SEES_ALL; }

 private:
  static __forceinline__ Route at(const uint32_t* place) {
    return {int(*place >> 16) * STEP_ROWS, place, *place};
  }
};
