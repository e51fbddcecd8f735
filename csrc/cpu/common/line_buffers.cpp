#include "cpu/common/line_buffers.h"

#include <algorithm>

namespace volops::VOLOPS_ISA {
namespace {

Rows rows_of(const Array& array, int64_t first, int64_t pitch) {
  return {array.view.data + first * array.dtype.bytes, pitch * array.dtype.bytes};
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
    // For a short kernel, turning the lines costs more than loads that straddle cache lines.
    constexpr int64_t kFewTaps = 19, kLongLine = 64;
    if (pass.slides && shape.stride[along_] == 1 && taps <= kFewTaps && length_ >= kLongLine)
      lines_ = 1;
    for (int64_t i = 0; i < taps - 1; ++i) {
      const int64_t place = i < window_.before ? i - window_.before : length_ + i - window_.before;
      border_.push_back({place, voxel_at(window_.border, place, length_)});
    }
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

  // A strip in the array's own dtype, in which turning it takes fewer steps. Float64 is the strip.
  Array narrow(const Array& like, Strip strip) {
    const int64_t bytes = length_ * strip.pitch * like.dtype.bytes;
    return {{like.dtype == kFloat64 ? reinterpret_cast<char*>(strip.values)
                                    : turned_.rows(1, bytes).data},
            like.dtype};
  }

  void read(const Array& from, int64_t first, int64_t lines, Strip strip) {
    const int64_t along = from.view.stride[along_], across = from.view.stride[across_];
    if (strip.pitch == 1) return read_doubles(from, first, along, length_, strip.values);
    if (along == 1) {
      const Array turned = narrow(from, strip);
      transpose(rows_of(from, first, across), rows_of(turned, 0, strip.pitch), lines, length_,
                from.dtype.bytes);
      if (!(from.dtype == kFloat64))
        read_doubles(turned, 0, 1, length_ * strip.pitch, strip.values);
      return;
    }
    for (int64_t i = 0; i < length_; ++i, first += along) {
      fetch_ahead(from, first, lines);
      read_doubles(from, first, across, lines, strip[i]);
    }
  }

  void extend(Strip strip) const {
    for (const auto& [place, voxel] : border_) {
      if (strip.pitch == 1) {
        *strip[place] = voxel < 0 ? window_.fill : *strip[voxel];
      } else {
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
      const Array turned = narrow(to, strip);
      if (!(to.dtype == kFloat64))
        write_doubles(strip.values, cut, turned, 0, 1, length_ * strip.pitch);
      return transpose(rows_of(turned, 0, strip.pitch), rows_of(to, first, across), length_, lines,
                       to.dtype.bytes);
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
  std::vector<std::pair<int64_t, int64_t>> border_;  // each place, and the voxel that stands there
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
