// Weighted sums in NCDHW that halve, double or crop W. Each target row is made in registers from
// the few source rows that it depends on.
#include "cpu/common/channels_last.h"
#include "cpu/common/prefetch.h"

namespace volops::VOLOPS_ISA::weighted_sum::direct {
namespace {

enum Form { kHalves, kDoubles, kCrops, kOther };

Form form_of(const LinearAxis& w, bool transposed) {
  if (w.kind == LinearAxis::kAverage && w.kernel == 2 && w.stride == 2 && w.pad == 0 &&
      w.out == w.in / 2)
    return transposed ? kDoubles : kHalves;
  if (transposed && w.kind == LinearAxis::kNearest && w.out == 2 * w.in && w.scale == 0.5)
    return kHalves;
  return transposed && w.pads() && w.pad >= 0 && w.out >= w.in + w.pad ? kCrops : kOther;
}

struct Term {
  int64_t distance;  // in elements
  float weight;
};

template <class T>
class RowSummer {
 public:
  explicit RowSummer(const LinearJob& job)
      : job_(job), w_(job.rule.axis[2]), form_(form_of(w_, job.transposed)) {
    for (int axis = 0; axis < 2; ++axis) {
      const LinearAxis& along = job.rule.axis[axis];
      auto& [list, starts] = axes_[axis];
      for (int64_t i = 0; i < job.target.size[D + axis]; ++i) {
        starts.push_back(list.size());
        along.terms(i, job.transposed).for_each([&, &list = list](int64_t term) {
          list.push_back(
              {term * job.source.stride[D + axis], along.weight<float>(i, term, job.transposed)});
        });
        divisors_[axis].push_back(job.transposed ? 1 : along.divisor<float>(i));
      }
      starts.push_back(list.size());
    }
    for (int64_t i = 0; form_ == kCrops && i < w_.in; ++i) {
      const Terms<int64_t> copies = w_.readers(i);
      if (copies.run.size() > 1 || copies.mirror_before >= 0 || copies.mirror_after >= 0)
        borders_.push_back({i, copies});
    }
  }

  VOLOPS_FLATTEN void write_rows(int64_t plane, Range rows) const {
    const int64_t depth = job_.target.size[D], volume = plane / depth, d = plane % depth,
                  channels = job_.source.size[C], width = job_.target.size[W];
    const T* const from =
        reinterpret_cast<const T*>(job_.source.data) +
        job_.source.offset<int64_t>(volume / channels, volume % channels, 0, 0, 0);
    T* to =
        reinterpret_cast<T*>(job_.target.data) + plane * job_.target.stride[D] + rows.first * width;
    const Slice<Term> planes = axes_[0][d];
    const float along_dw = divisors_[0][d] * w_.divisor<float>(int64_t(0));
    for (int64_t h = rows.first; h < rows.end; ++h, to += width) {
      const Slice<Term> lines = axes_[1][h];
      const auto write = [&](auto plane_count, auto line_count) {
        // Calls f(source row, weight).
        const auto for_each_term = [=](auto f) {
          for (int p = 0; p < plane_count; ++p) {
            for (int l = 0; l < line_count; ++l)
              f(from + planes.first[p].distance + lines.first[l].distance,
                planes.first[p].weight * lines.first[l].weight);
          }
        };
        write_row(for_each_term, along_dw * divisors_[1][h], to);
      };
      const Constant<1> one;
      const Constant<2> two;
      if (planes.size() == 1 && lines.size() == 1)
        write(one, one);
      else if (planes.size() == 1 && lines.size() == 2)
        write(one, two);
      else if (planes.size() == 2 && lines.size() == 2)
        write(two, two);
      else
        write(planes.size(), lines.size());
    }
  }

 private:
  static constexpr int kCount = kLanes<float>;

  template <class ForEachTerm>
  void write_row(ForEachTerm for_each_term, float divisor, T* to) const {
    const auto sum_at = [=](int64_t i, bool fetches) {
      Floats sum{};
      for_each_term([&](const T* row, float weight) {
        const char* const at = reinterpret_cast<const char*>(row + i);
        if (fetches) fetch_ahead(at);
        sum += weight * load_promoted<T>(at);
      });
      return sum;
    };
    const auto put = [=](int64_t i, Floats sum) {
      fetch_ahead(to + i);
      store_rounded<T>(reinterpret_cast<char*>(to + i), sum);
    };
    if (form_ == kHalves) {
      for_each_vector<kCount>(lesser(w_.in, w_.out), [&](int64_t i) {
        const Floats a = sum_at(2 * i, true), b = sum_at(2 * i + kCount, false);
        put(i, in_order(alternate_lanes<0>(a, b) + alternate_lanes<1>(a, b)) / divisor);
      });
    } else if (form_ == kDoubles) {
      to[w_.in - 1] = T{};  // no window covers the last of an odd row
      for_each_vector<kCount>(w_.out, [&, share = 1 / divisor](int64_t i) {
        const Floats sum = sum_at(i, false) * share;
        put(2 * i, zip<0>(sum, sum));
        put(2 * i + kCount, zip<1>(sum, sum));
      });
    } else {
      const int64_t pad = w_.pad;
      const T* last = nullptr;
      int terms = 0;
      for_each_term([&](const T* row, float weight) {
        last = row;
        terms += weight == 1 ? 1 : 2;
      });
      if (terms == 1) {
        stream_bytes(reinterpret_cast<char*>(to), reinterpret_cast<const char*>(last + pad),
                     w_.in * sizeof(T));
      } else {
        for_each_vector<kCount>(w_.in, [&](int64_t i) { put(i, sum_at(i + pad, true)); });
      }
      for (const auto& [column, copies] : borders_) {
        float sum = 0;
        for_each_term([&, &copies = copies](const T* row, float weight) {
          copies.for_each([&](int64_t i) { sum += weight * promote(row[i]); });
        });
        to[column] = round_to<T>(sum);
      }
    }
  }

  const LinearJob& job_;
  const LinearAxis w_;
  Form form_;
  AxisTerms<Term> axes_[2];
  std::vector<float> divisors_[2];
  std::vector<std::pair<int64_t, Terms<int64_t>>> borders_;  // columns that were copied, and where
};

}  // namespace

// Asks for a vector of any instruction set, so that all of them choose alike.
Verdict supports(const LinearJob& job) {
  const LinearAxis& w = job.rule.axis[2];
  return has_dense_rows(job) & needs(lesser(w.in, w.out) >= 8, "rows of 8 voxels or more") &
         needs(form_of(w, job.transposed) != kOther, "a rule that halves, doubles or crops W") &
         has_tabulable_axes(job) &
         needs(!job.rule.has_long_sums(job.transposed), "sums of at most 64 terms");
}

void run(Context& context, const LinearJob& job) {
  const int64_t height = job.target.size[H], rows = job.target.numel() / job.target.size[W];
  with_model_float(job.dtype, [&](auto value) {
    const RowSummer<decltype(value)> summer(job);
    parallel(context, rows, greater(job.source.numel(), job.target.numel()),
             [&](int64_t first, int64_t end) {
               for_each_group(first, end, height,
                              [&](int64_t plane, Range part) { summer.write_rows(plane, part); });
             });
  });
}

}  // namespace volops::VOLOPS_ISA::weighted_sum::direct
