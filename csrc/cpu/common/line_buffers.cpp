#include "cpu/common/line_buffers.h"

#include <algorithm>

namespace volops::VOLOPS_ISA {
namespace {

Rows rows_of(double* values, int64_t pitch) {
  return {reinterpret_cast<char*>(values), pitch * int64_t(sizeof(double))};
}

// How a volume is cut into strips for one pass.
class Strips {
 public:
  Strips(const View& shape, const LinePass& pass)
      : pass_(pass),
        window_(pass.window),
        along_(Dim(D + window_.axis)),
        across_(along_ == W ? H : W),
        rest_(along_ == D ? H : D) {
    // A strip stays in L2, and the places within a window in L1.
    constexpr int64_t kFewLines = 16, kLinesToTurn = 24, kInStrip = 1 << 15, kInWindow = 2800;
    if (shape.size[across_] < lesser(kFewLines, shape.size[rest_])) std::swap(across_, rest_);
    length_ = shape.size[along_];
    width_ = shape.size[across_];
    const int64_t taps = window_.before + 1 + window_.after,
                  fitting =
                      greater(lesser(kInStrip / (length_ + taps), kInWindow / taps), kFewLines),
                  most = along_ == W ? lesser(fitting, kLinesToTurn) : fitting;
    lines_ = whole_vectors(ceil_div(width_, ceil_div(width_, most)));
    in_sheet_ = ceil_div(width_, lines_);
    count_ = shape.size[rest_] * in_sheet_;
  }

  int64_t count() const { return count_; }

  void filter(const Array& from, const Array& to, Range numbers) {
    for (int64_t number = numbers.first; number < numbers.end; ++number) {
      const int64_t first = number % in_sheet_ * lines_, lines = lesser(lines_, width_ - first),
                    pitch = whole_vectors(lines),
                    values = (window_.before + length_ + window_.after + 1) * pitch + kSpareValues;
      const auto start = [&](const Array& array) {
        return number / in_sheet_ * array.view.stride[rest_] + first * array.view.stride[across_];
      };
      double* const memory =
          reinterpret_cast<double*>(strip_.rows(1, values * sizeof(double)).data);
      const Strip strip = Strip{memory, length_, pitch}.from(window_.before);
      read(from, start(from), lines, strip);
      extend(strip);
      write(pass_.filter(strip), lines, to, start(to));
    }
  }

 private:
  static int64_t whole_vectors(int64_t lines) {
    return lines < kLanes<double> ? lines
                                  : ceil_div<int64_t>(lines, kLanes<double>) * kLanes<double>;
  }

  // Rows that lie pages apart are too many for the hardware to fetch ahead.
  void fetch_ahead(const Array& array, int64_t row, int64_t lines) const {
    constexpr int64_t kFewBytes = 256, kCacheLine = 64, kPage = 4096;
    const int64_t bytes = array.dtype.bytes, step = array.view.stride[along_] * bytes;
    if (step < kPage || array.view.stride[across_] != 1) return;
    const int64_t first = row * bytes + (lines * bytes < kFewBytes ? 12 : 3) * step;
    for (int64_t at = 0; at < lines * bytes + kCacheLine; at += kCacheLine)
      prefetch(array.view.data, first + at);
  }

  // Lines of adjacent voxels, in float64. They are in scratch unless the array has that dtype.
  Rows lines_of(const Array& array, int64_t first, int64_t lines) {
    if (!(array.dtype == kFloat64)) return turned_.rows(lines, length_ * sizeof(double));
    return rows_of(reinterpret_cast<double*>(array.view.data) + first, array.view.stride[across_]);
  }

  void read(const Array& from, int64_t first, int64_t lines, Strip strip) {
    const int64_t along = from.view.stride[along_], across = from.view.stride[across_];
    if (strip.pitch == 1) return read_doubles(from, first, along, length_, strip.values);
    if (along == 1) {
      const Rows rows = lines_of(from, first, lines);
      for (int64_t k = 0; k < lines && !(from.dtype == kFloat64); ++k)
        read_doubles(from, first + k * across, 1, length_, reinterpret_cast<double*>(rows[k]));
      return transpose(rows, rows_of(strip.values, strip.pitch), lines, length_, sizeof(double));
    }
    for (int64_t i = 0; i < length_; ++i, first += along) {
      fetch_ahead(from, first, lines);
      read_doubles(from, first, across, lines, strip[i]);
    }
  }

  void extend(Strip strip) const {
    for (const Range side : {Range{-window_.before, 0}, Range{length_, length_ + window_.after}}) {
      for (int64_t place = side.first; place < side.end; ++place) {
        const int64_t voxel = voxel_at(window_.border, place, length_);
        voxel < 0 ? std::fill_n(strip[place], strip.pitch, window_.fill)
                  : std::copy_n(strip[voxel], strip.pitch, strip[place]);
      }
    }
  }

  void write(Strip strip, int64_t lines, const Array& to, int64_t first) {
    const Rounding cut = pass_.rounding;
    const int64_t along = to.view.stride[along_], across = to.view.stride[across_];
    if (strip.pitch == 1) return write_doubles(strip.values, cut, to, first, along, length_);
    if (along == 1) {
      const Rows rows = lines_of(to, first, lines);
      transpose(rows_of(strip.values, strip.pitch), rows, length_, lines, sizeof(double));
      for (int64_t k = 0; k < lines && !(to.dtype == kFloat64); ++k)
        write_doubles(reinterpret_cast<double*>(rows[k]), cut, to, first + k * across, 1, length_);
      return;
    }
    for (int64_t i = 0; i < length_; ++i, first += along) {
      fetch_ahead(to, first, lines);
      write_doubles(strip[i], cut, to, first, across, lines);
    }
  }

  const LinePass& pass_;
  LineWindow window_;
  Dim along_, across_, rest_;
  int64_t length_, width_, lines_, in_sheet_, count_;
  Buffer strip_, turned_;
};

Array plane_of(Array volume, int64_t d) {
  volume.view.data += d * volume.view.stride[D] * volume.dtype.bytes;
  volume.view.size[D] = 1;
  return volume;
}

void run_alone(const Context& context, const Array& from, const Array& to, const LinePass& pass) {
  parallel(
      context, Strips(to.view, pass).count(), 4 * to.view.numel(),
      [&](int64_t first, int64_t end) { Strips(to.view, pass).filter(from, to, {first, end}); });
}

// A plane takes both passes while it is in the cache.
void run_in_planes(const Context& context, const Array& from, const Array& to,
                   const LinePass* two) {
  parallel(context, to.view.size[D], 8 * to.view.numel(), [&](int64_t first, int64_t end) {
    Strips one(plane_of(to, 0).view, two[0]), other(plane_of(to, 0).view, two[1]);
    for (int64_t d = first; d < end; ++d) {
      one.filter(plane_of(from, d), plane_of(to, d), {0, one.count()});
      other.filter(plane_of(to, d), plane_of(to, d), {0, other.count()});
    }
  });
}

}  // namespace

void filter_lines(const Context& context, const Array& from, const Array& to,
                  const std::vector<LinePass>& passes) {
  const int64_t* const size = to.view.size;
  const bool has_planes = size[D] >= 4 * context.threads() && lesser(size[H], size[W]) >= 16;
  for (size_t i = 0; i < passes.size(); ++i) {
    const Array& source = i == 0 ? from : to;
    if (has_planes && i + 1 < passes.size() && passes[i].window.axis && passes[i + 1].window.axis) {
      run_in_planes(context, source, to, &passes[i++]);
    } else {
      run_alone(context, source, to, passes[i]);
    }
  }
}

}  // namespace volops::VOLOPS_ISA
