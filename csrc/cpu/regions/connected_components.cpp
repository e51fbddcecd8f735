// Numbers components, or cleans a label map by them. Each task gives every component one value, and
// then paints the runs, so cleaning never makes a volume of numbers.
#include <algorithm>
#include <tuple>

#include "cpu/regions/run_union_find.h"

namespace volops::VOLOPS_ISA::regions::connected_components {
namespace {

// A short run takes one whole vector, and the next runs paint over the rest.
template <class T>
VOLOPS_INLINE void paint_run(T* row, int64_t width, Range voxels, T value) {
  int64_t w = voxels.first;
  for (; w < voxels.end && w + kLanes<T> <= width; w += kLanes<T>)
    store(row + w, value + Vector<T>{});
  for (; w < voxels.end; ++w) row[w] = value;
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
    labels_.seek(volume, threads);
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
  template <class T, class ValueOf>
  void paint(Result<T>& result, int64_t volume, const Threads& threads, ValueOf value_of) {
    T* const target = result.open(volume);
    const int64_t width = labels_.width;
    threads.share(labels_.rows(), [&](int64_t first, int64_t end) {
      for (int64_t row = first; row < end; ++row) {
        forest_.visit(row, [&](Range voxels, Word key, Index component) {
          paint_run<T>(target + row * width, width, voxels, value_of(key, component));
        });
      }
    });
    result.commit(threads);
  }

  void find_kept() {
    std::vector<Index> sizes(values_.size());
    for (int64_t row = 0; row < labels_.rows(); ++row) {
      forest_.visit(row, [&](Range voxels, Word key, Index component) {
        sizes[component] += Index(voxels.size());
        values_[component] = key;
      });
    }
    if (job_.task == ComponentsJob::kRemoveSmall) {
      for (size_t i = 1; i < sizes.size(); ++i)
        values_[i] = sizes[i] < job_.amount ? 0 : values_[i];
      return;
    }
    // By label, then the largest first, then the earliest.
    std::vector<Index> order(sizes.size() - 1);
    std::iota(order.begin(), order.end(), 1);
    std::sort(order.begin(), order.end(), [&](Index a, Index b) {
      return std::tie(values_[a], sizes[b], a) < std::tie(values_[b], sizes[a], b);
    });
    Word label = 0;
    int64_t rank = 0;
    for (const Index component : order) {
      rank = std::exchange(label, values_[component]) == values_[component] ? rank + 1 : 0;
      if (rank >= job_.amount) values_[component] = 0;
    }
  }

  void find_seeded(int64_t volume) {
    const View& seeds = job_.seeds;
    for (int64_t row = 0; row < labels_.rows(); ++row) {
      const char* const marks =
          seeds.data + volume_offset(seeds, volume) +
          seeds.offset<int64_t>(0, 0, row / labels_.height, row % labels_.height, 0);
      forest_.visit(row, [&](Range voxels, Word key, Index component) {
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
          forest_.visit(d * height + h, [&](Range voxels, Word, Index component) {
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

}  // namespace

void run(Context& context, const ComponentsJob& job) {
  with_width(job.dtype.bytes, [&](auto word) {
    const auto label_with = [&](auto index) {
      for_each_volume(context, job.source,
                      [&] { return Labeller<decltype(word), decltype(index)>(job); });
    };
    job.source.voxels() <= INT32_MAX ? label_with(int32_t{}) : label_with(int64_t{});
  });
}

}  // namespace volops::VOLOPS_ISA::regions::connected_components
