// Numbers components, or cleans a label map by them. Each task gives every component one value, and
// then paints the runs, so cleaning never makes a volume of numbers.
#include <algorithm>
#include <tuple>

#include "cpu/regions/run_union_find.h"

namespace volops::VOLOPS_ISA::regions::connected_components {
namespace {

// Calls f(planes back, rows on, slack) for the rows before one that hold its neighbours. A
// neighbour may lie `slack` voxels further along W.
template <class F>
VOLOPS_INLINE void for_each_earlier_row(int reach, F f) {
  f(0, -1, reach >= 2);
  f(1, 0, reach >= 2);
  if (reach < 2) return;
  f(1, -1, reach == 3);
  f(1, 1, reach == 3);
}

// A short run takes one whole vector, and the next runs paint over the rest.
template <class T>
VOLOPS_INLINE void paint_run(T* volume, int64_t end, Range voxels, T value) {
  int64_t w = voxels.first;
  for (; w < voxels.end && w + kLanes<T> <= end; w += kLanes<T>)
    store(volume + w, value + Vector<T>{});
  for (; w < voxels.end; ++w) volume[w] = value;
}

template <class Word, class Index>
class Labeller {
 public:
  explicit Labeller(const ComponentsJob& job)
      : job_(job),
        labels_(job.source, job.dtype),
        forest_(labels_, job.reach, job.task == ComponentsJob::kFillHoles),
        numbers_(job.target, job.target.data),
        cleaned_(job.target, job.target.data) {}

  void operator()(int64_t volume, const Threads& threads) {
    labels_.seek(volume, threads, true);
    const Index count = forest_.grow(threads);
    if (job_.task == ComponentsJob::kNumber) {
      job_.counts[volume] = count;
      return paint(numbers_, volume, threads, [](Word, Index component) { return component; });
    }
    values_.assign(int64_t(count) + 1, 0);
    if (job_.task == ComponentsJob::kFillHoles) {
      find_fillings();
    } else if (job_.task == ComponentsJob::kKeepSeeded) {
      find_seeded(volume);
    } else {
      find_kept();
    }
    paint(cleaned_, volume, threads,
          [&](Word key, Index component) { return component ? values_[component] : key; });
  }

 private:
  // With the voxels counted along W.
  template <class F>
  void visit_row(int64_t row, F f) const {
    const int64_t start = row * labels_.width;
    forest_.visit({row, row + 1}, [&](Range voxels, Word key, Index component) {
      f(Range{voxels.first - start, voxels.end - start}, key, component);
    });
  }

  template <class T, class ValueOf>
  void paint(Result<T>& result, int64_t volume, const Threads& threads, ValueOf value_of) {
    T* const target = result.open(volume);
    const int64_t width = labels_.width;
    threads.share(labels_.rows(), [&](int64_t first, int64_t end) {
      forest_.visit({first, end},
                    [=, limit = end * width](Range voxels, Word key, Index component) {
                      paint_run<T>(target, limit, voxels, value_of(key, component));
                    });
    });
    result.commit(threads);
  }

  void find_kept() {
    std::vector<Index> sizes(values_.size());
    forest_.visit({0, labels_.rows()}, [&](Range voxels, Word key, Index component) {
      sizes[component] += Index(voxels.size());
      values_[component] = key;
    });
    if (job_.task == ComponentsJob::kRemoveSmall) {
      for (size_t i = 1; i < sizes.size(); ++i)
        values_[i] = sizes[i] < job_.amount ? 0 : values_[i];
      return;
    }
    // Within each label the largest stay, and among equals the earliest.
    std::vector<Index> order(sizes.size() - 1);
    std::iota(order.begin(), order.end(), 1);
    const auto by_label = [&](Index a, Index b) { return values_[a] < values_[b]; };
    if (!std::is_sorted(order.begin(), order.end(), by_label))
      std::sort(order.begin(), order.end(), by_label);
    for (auto first = order.begin(), end = first; first != order.end(); first = end) {
      end = std::upper_bound(first, order.end(), *first, by_label);
      const auto lost = first + lesser<int64_t>(job_.amount, end - first);
      std::nth_element(first, lost, end, [&](Index a, Index b) {
        return std::tie(sizes[b], a) < std::tie(sizes[a], b);
      });
      for (auto component = lost; component != end; ++component) values_[*component] = 0;
    }
  }

  void find_seeded(int64_t volume) {
    const View& seeds = job_.seeds;
    for (int64_t row = 0; row < labels_.rows(); ++row) {
      const char* const marks =
          seeds.data + volume_offset(seeds, volume) +
          seeds.offset<int64_t>(0, 0, row / labels_.height, row % labels_.height, 0);
      visit_row(row, [&](Range voxels, Word key, Index component) {
        if (!component || values_[component]) return;
        char seeded = 0;
        for (int64_t w = voxels.first; w < voxels.end; ++w) seeded |= marks[w * seeds.stride[W]];
        if (seeded) values_[component] = key;
      });
    }
  }

  void find_fillings() {
    const int64_t depth = labels_.depth, height = labels_.height;
    std::vector<char> open(values_.size());
    open[0] = true;
    const auto for_each_hole = [&](auto f) {
      for (int64_t d = 0; d < depth; ++d) {
        for (int64_t h = 0; h < height; ++h) {
          visit_row(d * height + h, [&](Range voxels, Word, Index component) {
            if (!open[component] && f(d, h, voxels, component)) open[component] = true;
          });
        }
      }
    };
    for_each_hole([&](int64_t d, int64_t h, Range voxels, Index) {
      return d == 0 || h == 0 || voxels.first == 0 || d == depth - 1 || h == height - 1 ||
             voxels.end == labels_.width;
    });
    for_each_hole([&](int64_t d, int64_t h, Range voxels, Index component) {
      Word& label = values_[component];
      if (!label) label = labels_.row<Word>(d, h)[voxels.first - 1];
      bool mixed = has_other_label(d, h, voxels, 1, label);
      for_each_earlier_row(job_.reach, [&](int back, int on, int slack) {
        mixed |= has_other_label(d - back, h + on, voxels, slack, label) ||
                 has_other_label(d + back, h - on, voxels, slack, label);
      });
      if (mixed) label = 0;
      return mixed;
    });
  }

  bool has_other_label(int64_t d, int64_t h, Range voxels, int slack, Word label) const {
    const Word* const row = labels_.row<Word>(d, h);
    const LabelKeys keys = labels_.keys;
    Word other = 0;
    for (int64_t w = voxels.first - slack; w < voxels.end + slack; ++w)
      other |= row[w] == label ? 0 : keys.of<Word>(row[w]);
    return other;
  }

  const ComponentsJob& job_;
  Operand labels_;
  RunUnionFind<Word, Index> forest_;
  Result<Index> numbers_;
  Result<Word> cleaned_;
  std::vector<Word> values_;
};

// Axes of length 1 go first, which keeps the order of the voxels and makes rows long.
ComponentsJob with_long_rows(ComponentsJob job) {
  for (const Dim dim : {W, H, W}) {
    if (job.source.size[dim] > 1) continue;
    for (View* view : {&job.source, &job.target, &job.seeds}) {
      std::swap(view->size[dim], view->size[dim - 1]);
      std::swap(view->stride[dim], view->stride[dim - 1]);
    }
  }
  return job;
}

}  // namespace

void run(Context& context, const ComponentsJob& given) {
  const ComponentsJob job = with_long_rows(given);
  with_width(job.dtype.bytes, [&](auto word) {
    const auto label_with = [&](auto index) {
      for_each_volume(context, job.source,
                      [&] { return Labeller<decltype(word), decltype(index)>(job); });
    };
    job.source.voxels() <= INT32_MAX ? label_with(int32_t{}) : label_with(int64_t{});
  });
}

}  // namespace volops::VOLOPS_ISA::regions::connected_components
