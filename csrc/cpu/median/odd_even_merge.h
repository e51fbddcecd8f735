// Sorting networks, by odd-even merging (Batcher, 1968), which sorts n values in about n log^2 n /
// 4 exchanges. Sorting a column of 25 values takes 138, which five windows share. Bringing the
// median of five sorted columns to one place takes 569.
#pragma once

#include <numeric>
#include <vector>

#include "cpu/simd/vector.h"

namespace volops::VOLOPS_ISA::median {

class Network {
 public:
  struct Exchange {
    uint16_t low, high;
  };
  using Places = std::vector<uint16_t>;

  std::vector<Exchange> exchanges;
  Places sorted;  // where the values end up, from the lowest on

  Network() = default;
  // The values start as `runs` sorted runs of one length.
  Network(int runs, int length) { sorted = sort(0, runs, length); }

  // Drops the exchanges that cannot reach this rank.
  void keep(int64_t rank) {
    std::vector<bool> matters(sorted.size());
    const uint16_t wanted = sorted[rank];
    sorted.assign(1, wanted);
    matters[wanted] = true;
    std::vector<Exchange> needed;
    for (auto exchange = exchanges.rbegin(); exchange != exchanges.rend(); ++exchange) {
      if (!matters[exchange->low] && !matters[exchange->high]) continue;
      matters[exchange->low] = matters[exchange->high] = true;
      needed.push_back(*exchange);
    }
    exchanges.assign(needed.rbegin(), needed.rend());
  }

 private:
  Places sort(int first, int runs, int length) {
    if (runs > 1) {
      const Places lower = sort(first, runs / 2, length);
      return merge(lower, sort(first + runs / 2, runs - runs / 2, length));
    }
    Places places(length);
    std::iota(places.begin(), places.end(), first * length);
    return places;
  }

  // Once the even places are merged, and the odd ones, only neighbours can be out of order.
  Places merge(const Places& a, const Places& b) {
    if (a.empty() || b.empty()) return a.empty() ? b : a;
    if (a.size() + b.size() == 2) {
      exchanges.push_back({a[0], b[0]});
      return {a[0], b[0]};
    }
    const Places even = merge(every_other(a, 0), every_other(b, 0)),
                 odd = merge(every_other(a, 1), every_other(b, 1));
    Places all;
    for (size_t i = 0; i < even.size(); ++i) {
      all.push_back(even[i]);
      if (i < odd.size()) all.push_back(odd[i]);
    }
    for (size_t i = 1; i + 1 < all.size(); i += 2) exchanges.push_back({all[i], all[i + 1]});
    return all;
  }

  static Places every_other(const Places& places, size_t first) {
    Places some;
    for (size_t i = first; i < places.size(); i += 2) some.push_back(places[i]);
    return some;
  }
};

}  // namespace volops::VOLOPS_ISA::median
