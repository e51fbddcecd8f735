// Zeroes planes shortly before outputs add to them. Zeroing waits on memory and adding does not, so
// the two take turns. At stride 2 that gains 15% to 40% over zeroing each plane at once.
#pragma once

#include "cpu/common/prefetch.h"

namespace volops::VOLOPS_ISA::max_pool_backward {

class ZeroAhead {
 public:
  ZeroAhead() = default;  // has no planes
  ZeroAhead(char* first, int64_t planes, int64_t plane_bytes, int64_t bytes_in_turn)
      : first_(first),
        next_(first),
        limit_(first),
        planes_(planes),
        plane_bytes_(plane_bytes),
        bytes_in_turn_(bytes_in_turn) {}

  // Large planes would leave the cache before their use, so there it stays a few rows ahead.
  bool goes_by_rows() const { return plane_bytes_ > 64 << 10; }

  // The coming outputs add to the planes before `end`, and those after them to `step` more.
  void reach_planes(int64_t end, int64_t step) {
    if (!goes_by_rows()) {
      zero_until(plane(end));
      limit_ = plane(end + step);
      set_pace();
      return;
    }
    zero_until(limit_);
    if (end <= reached_) return;
    next_ = plane(reached_);
    limit_ = next_ + plane_bytes_;
    together_ = end - std::exchange(reached_, end);
    set_pace();
  }

  // When it goes by rows, the coming outputs add to this many bytes of each of those planes.
  void reach_within_planes(int64_t bytes) {
    if (next_ != limit_) zero_until(limit_ - plane_bytes_ + bytes);
  }

  bool takes_turns() const { return bytes_in_turn_ > 0; }

  VOLOPS_INLINE void take_turn() {
    if (limit_ - next_ < pace_) return;
    for (int64_t i = 0; i < together_; ++i) {
      char* line = next_ + i * plane_bytes_;
      for (char* const end = line + pace_; line != end; line += kLineBytes) {
        fetch_ahead(line);
        VOLOPS_UNROLL
        for (int at = 0; at < kLineBytes; at += kVectorBytes) store(line + at, Bytes{});
      }
    }
    next_ += pace_;
  }

  void finish() {
    reach_planes(planes_, 0);
    zero_until(limit_);
  }

 private:
  char* plane(int64_t i) const { return first_ + lesser(i, planes_) * plane_bytes_; }
  void set_pace() { pace_ = ceil_div(bytes_in_turn_, kLineBytes * together_) * kLineBytes; }

  void zero_until(char* end) {
    if (end <= next_) return;
    for (int64_t i = 0; i < together_; ++i) memset(next_ + i * plane_bytes_, 0, end - next_);
    next_ = end;
  }

  char *first_ = nullptr, *next_ = nullptr, *limit_ = nullptr;
  int64_t planes_ = 0, plane_bytes_ = 0, bytes_in_turn_ = 0;
  int64_t reached_ = 0, together_ = 1,
          pace_ = kLineBytes;  // pace_ bytes in each of together_ planes
};

}  // namespace volops::VOLOPS_ISA::max_pool_backward
