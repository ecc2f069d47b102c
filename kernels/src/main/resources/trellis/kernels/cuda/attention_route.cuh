// The steps that a tile takes along the other side, without those that `visible` hides.
//
// attention_routes.cu lists them. Where they rest on positions alone, it does so once for each head
// and tile. Where they rest on the batch, it does so before each pass, for each sequence, list of
// blocks and tile. An entry has the step's number in its upper half, and two bits for each part of
// the tile.
#pragma once
#include "attention_scoring.cuh"

// Which of those the host has listed, which it defines as ROUTED.
enum RouteKind { NO_ROUTES, ROUTES_BY_POSITION, ROUTES_BY_BATCH };
constexpr int ROUTES_PER_SEQUENCE = scoring::HAS_LISTS ? ATTENTION_LISTS : 1;

constexpr uint32_t SEES_SOME = 1, SEES_ALL = 2, END_OF_ROUTE = 0xffff0000u;

// With NO_ROUTES it takes every step, and costs nothing.
template <int STEP_ROWS, int KIND>
struct Route {
  static constexpr bool LISTED = KIND != NO_ROUTES;
  int from;  // The step's first row. After the last step it lies past any sequence's end.
  const uint32_t* place;
  uint32_t entry;

  // `routes` is [owners * tiles, steps + 1]. Unless listed, the route starts at row `begin`.
  static __forceinline__ Route start(const Matrix<uint32_t>& routes, const Layout& layout,
                                     const Head& head, int tile, int begin) {
    int owners = layout.heads, owner = head.index;
    if (KIND == ROUTES_BY_BATCH) {
      owners = layout.queries.count() * ROUTES_PER_SEQUENCE;
      owner = head.sequence * ROUTES_PER_SEQUENCE + scoring::list_of(head.index, layout.heads);
    }
    return LISTED ? at(routes.row(routes.rows / owners * owner + tile)) : Route{begin};
  }
  __forceinline__ Route next() const { return LISTED ? at(place + 1) : Route{from + STEP_ROWS}; }
  __forceinline__ bool sees_some(int part) const { return !LISTED || entry >> 2 * part & SEES_SOME; }
  __forceinline__ bool sees_all(int part) const { return LISTED && entry >> 2 * part & SEES_ALL; }

 private:
  static __forceinline__ Route at(const uint32_t* place) {
    return {int(*place >> 16) * STEP_ROWS, place, *place};
  }
};
