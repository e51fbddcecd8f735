// Sums each output's taps as they are, which is exact for whole numbers.
//
// A task reads a patch of the input with its border, and a table then says where each term of a sum
// lies in that patch. A transposed convolution of stride 2 is two plain ones along each axis, one
// for the even outputs and one for the odd. These are its phases.
#include "cpu/conv/lookahead.h"
#include "cpu/conv/products.h"

namespace volops::VOLOPS_ISA::conv::direct {
namespace {

// Longer sums go in parts, which keeps their error low and their weights in the first cache.
constexpr int64_t kMostTerms = 192;
constexpr int64_t kPatchFloats = 24 << 10;

// Place j has the outputs j * phases + phase, and reads around input j * step.
struct Axis {
  int64_t phases, step, before, reach;  // it reads `reach` inputs, from j * step - before on
  int64_t phase_of[ConvAxis::kMostTaps], input_of[ConvAxis::kMostTaps];  // for each tap

  int64_t inputs(int64_t places) const { return (places - 1) * step + reach; }
};

Axis axis_of(const ConvAxis& conv, bool transposed) {
  if (!transposed) return {1, conv.stride, conv.padding, conv.taps, {}, {0, 1, 2}};
  Axis axis{conv.stride, 1};
  for (int64_t tap = conv.taps - 1; tap >= 0; --tap) {
    axis.phase_of[tap] = (tap + conv.padding * (conv.stride - 1)) % conv.stride;
    const int64_t input = (axis.phase_of[tap] + conv.padding - tap) / conv.stride;
    if (tap == conv.taps - 1) axis.before = -input;
    axis.input_of[tap] = axis.before + input;
  }
  axis.reach = axis.input_of[0] + 1;
  return axis;
}

// Where a place's inputs and outputs start in a task's scratch.
struct Place {
  int32_t input, output;
};

// Terms come in runs of `Run` neighbouring channels. The outputs have `Vectors` that are not zero.
template <int Run, int Vectors>
void multiply(const float* inputs, const int64_t* terms, int64_t count, const float* weights,
              const Place* places, int64_t place_count, float* outputs, bool adds,
              Lookahead& shared) {
  Lookahead lookahead = shared;  // in registers
  for_each_row_group<rows_for(Vectors)>(
      place_count, [&](int64_t first, auto rows) VOLOPS_INLINE_LAMBDA {
        constexpr int kRows = rows;
        const float* starts[kRows];
        VOLOPS_UNROLL
        for (int row = 0; row < kRows; ++row) starts[row] = inputs + places[first + row].input;
        Sums<kRows, Vectors> sums;
        if (Run == 1) lookahead.fetch<8>();
#pragma GCC unroll 3
        for (int64_t k = 0; k < count; k += Run) {
          if (Run > 1) lookahead.fetch<4>();
          const int64_t term = terms[k];
          VOLOPS_UNROLL
          for (int c = 0; c < Run; ++c)
            sums.add(weights + (k + c) * kVoxel, [&](int row) { return starts[row][term + c]; });
        }
        sums.store_to([&](int row) { return outputs + places[first + row].output; }, adds);
      });
  shared = lookahead;
}

auto multiply_for(const ConvJob& job, int64_t block) {
  constexpr int kHalf = (kVectors + 1) / 2;
  const bool is_narrow = job.targets.at(0, block).channels <= kVoxel / 2;
  if (job.source.size[C] == job.sources.count * kVoxel)
    return is_narrow ? multiply<kVoxel, kHalf> : multiply<kVoxel, kVectors>;
  return is_narrow ? multiply<1, kHalf> : multiply<1, kVectors>;
}

// The few channels at either end of a network are not worth spreading over blocks.
bool keeps_planes(const ConvJob& job) {
  return job.source.size[C] < kVoxel && job.sources.count == 1 &&
         job.sources.at(0, 0).voxel_stride == 1;
}

// As read_row(), for one channel that stays a plane.
void read_plane_row(const ChannelBlock& block, int64_t channel, const ConvAxis (&axes)[3],
                    int64_t d, int64_t h, int64_t w, int64_t count, float* to) {
  memset(to, 0, count * sizeof(float));
  const int64_t first = greater<int64_t>(w, 0), end = lesser(w + count, axes[2].in);
  if (d < 0 || d >= axes[0].in || h < 0 || h >= axes[1].in || first >= end) return;
  const float* row =
      block.data + channel * block.channel_stride + (d * axes[1].in + h) * axes[2].in;
  const Activation& own = block.activation;
  const float scale = own.scale[channel], shift = own.shift[channel], below = own.below[channel],
              above = own.above[channel], offset = own.offset[channel];
  for (int64_t x = first; x < end; ++x) {
    const float v = __builtin_fmaf(row[x], scale, shift);
    to[x - w] = __builtin_fmaf(v, bit_cast<int32_t>(v) < 0 ? below : above, offset);
  }
}

class Convolution {
 public:
  Convolution(Context& context, const ConvJob& job)
      : job_(job), term_count_(job.taps() * job.source.size[C]), has_planes_(keeps_planes(job)) {
    for (int a = 0; a < 3; ++a) {
      axes_[a] = axis_of(job.axes[a], job.transposed);
      patches_.grid[a] = ceil_div(job.axes[a].out, axes_[a].phases);
    }
    choose_patches();
    terms_ = scratch<int64_t>(context, term_count_);
    weights_ = scratch<float>(context, job.targets.count * term_count_ * kVoxel);
    list_terms();
    pack_weights(context);
  }

  void run(Context& context) const {
    const int64_t floats = input_floats() + output_floats() + 2 * places() +
                           Lookahead::floats(job_, inputs_of(patches_[0]));
    for_each_task(context, job_, patches_.count(), floats, [&](const Task& task) { run(task); });
  }

 private:
  int64_t places() const { return patches_[0].places(); }
  int64_t inputs(int a) const { return axes_[a].inputs(patches_.size[a]); }
  int64_t outputs(int a) const { return axes_[a].phases * patches_.size[a]; }
  int64_t input_voxels() const { return inputs(0) * inputs(1) * inputs(2); }
  int64_t voxel_floats() const { return has_planes_ ? 1 : kVoxel; }
  int64_t input_floats() const {
    const int64_t channels = has_planes_ ? job_.source.size[C] : job_.sources.count * kVoxel;
    return ceil_div<int64_t>(channels * input_voxels(), kVoxel) * kVoxel;
  }
  int64_t output_floats() const { return outputs(0) * outputs(1) * outputs(2) * kVoxel; }
  int64_t phase_count() const { return axes_[0].phases * axes_[1].phases * axes_[2].phases; }

  // Long rows first. A patch then grows where that spares reading its border twice.
  void choose_patches() {
    const int64_t* const grid = patches_.grid;
    int64_t* const size = patches_.size;
    size[0] = size[1] = 1;
    size[2] = ceil_div(grid[2], ceil_div<int64_t>(grid[2], axes_[1].reach > 1 ? 48 : 192));
    for (bool grew = true; grew;) {
      grew = false;
      for (int a : {1, 0}) {
        const bool has_room = input_floats() + output_floats() < kPatchFloats;
        if (size[a] < grid[a] && (places() < 48 || (axes_[a].reach > axes_[a].step && has_room))) {
          ++size[a];
          grew = true;
        }
      }
    }
  }

  // Terms go by phase, then by tap, then by channel.
  void list_terms() {
    const int64_t taps_h = job_.axes[1].taps, taps_w = job_.axes[2].taps;
    int64_t count = 0;
    for (int64_t phase = 0; phase < phase_count(); ++phase) {
      phases_[phase].terms.first = count;
      const int64_t own[] = {phase / axes_[2].phases / axes_[1].phases,
                             phase / axes_[2].phases % axes_[1].phases, phase % axes_[2].phases};
      phases_[phase].output = ((own[0] * outputs(1) + own[1]) * outputs(2) + own[2]) * kVoxel;
      for (int64_t tap = 0; tap < job_.taps(); ++tap) {
        const int64_t along[] = {tap / taps_w / taps_h, tap / taps_w % taps_h, tap % taps_w};
        int64_t voxel = 0;
        bool is_own = true;
        for (int a = 0; a < 3; ++a) {
          is_own &= axes_[a].phase_of[along[a]] == own[a];
          voxel = voxel * inputs(a) + axes_[a].input_of[along[a]];
        }
        if (!is_own) continue;
        first_term_[tap] = count;
        for (int64_t block = 0; block < job_.sources.count; ++block) {
          for (int64_t c = 0; c < job_.sources.at(0, block).channels; ++c)
            terms_[count++] = has_planes_ ? c * input_voxels() + voxel
                                          : (block * input_voxels() + voxel) * kVoxel + c;
        }
      }
      phases_[phase].terms.end = count;
    }
  }

  void pack_weights(Context& context) const {
    const int64_t taps = job_.taps();
    share(context, job_.targets.count, taps * kSquare, [&](int64_t target, float* square) {
      for (int64_t block = 0; block < job_.sources.count; ++block) {
        const ChannelBlock& source = job_.sources.at(0, block);
        gather_weights(job_, block, target, square);
        for (int64_t tap = 0; tap < taps; ++tap) {
          const int64_t term = target * term_count_ + first_term_[tap] + source.first_channel;
          memcpy(weights_ + term * kVoxel, square + tap * kSquare,
                 source.channels * kVoxel * sizeof(float));
        }
      }
    });
  }

  void run(const Task& task) const {
    const Patch patch = patches_[task.patch];
    float *const input = task.scratch, *const output = input + input_floats();
    Place* const places = reinterpret_cast<Place*>(output + output_floats());
    const Patch box = inputs_of(patch);
    Lookahead lookahead(task, job_.axes, inputs_of(patches_[task.patch + 1]).beyond(box),
                        output + output_floats() + 2 * this->places());
    read_patch(task, box, input);
    list_places(patch, places);
    for (int64_t block = task.blocks.first; block < task.blocks.end; ++block) {
      const auto multiply_terms = multiply_for(job_, block);
      for (int64_t phase = 0; phase < phase_count(); ++phase) {
        const auto [first, end] = phases_[phase].terms;
        int64_t term = first;
        do {  // a phase with no taps has zeros to write
          multiply_terms(input, terms_ + term, lesser(kMostTerms, end - term),
                         weights_ + (block * term_count_ + term) * kVoxel, places, patch.places(),
                         output + phases_[phase].output, term > first, lookahead);
        } while ((term += kMostTerms) < end);
      }
      write_patch(task, patch, block, output);
    }
  }

  Patch inputs_of(const Patch& patch) const {
    Patch box;
    for (int a = 0; a < 3; ++a) {
      box.first[a] = patch.first[a] * axes_[a].step - axes_[a].before;
      box.size[a] = axes_[a].inputs(patch.size[a]);
    }
    return box;
  }

  void read_patch(const Task& task, const Patch& box, float* input) const {
    const auto& [first, size] = box;
    for (int64_t part = 0; part < (has_planes_ ? job_.source.size[C] : job_.sources.count);
         ++part) {
      for (int64_t d = 0; d < size[0]; ++d) {
        for (int64_t h = 0; h < size[1]; ++h) {
          const int64_t z = first[0] + d, y = first[1] + h;
          float* const to =
              input + ((part * inputs(0) + d) * inputs(1) + h) * inputs(2) * voxel_floats();
          has_planes_ ? read_plane_row(task.source(0), part, job_.axes, z, y, first[2], size[2], to)
                      : read_row(task.source(part), job_.axes, z, y, first[2], size[2], to);
        }
      }
    }
  }

  void list_places(const Patch& patch, Place* places) const {
    const auto& [along_d, along_h, along_w] = axes_;
    for (int64_t d = 0; d < patch.size[0]; ++d) {
      for (int64_t h = 0; h < patch.size[1]; ++h) {
        const int64_t input = (d * along_d.step * inputs(1) + h * along_h.step) * inputs(2),
                      output = (d * along_d.phases * outputs(1) + h * along_h.phases) * outputs(2);
        for (int64_t w = 0; w < patch.size[2]; ++w)
          *places++ = {int32_t((input + w * along_w.step) * voxel_floats()),
                       int32_t((output + w * along_w.phases) * kVoxel)};
      }
    }
  }

  void write_patch(const Task& task, const Patch& patch, int64_t block, float* output) const {
    int64_t first[3], size[3];
    for (int a = 0; a < 3; ++a) {
      first[a] = patch.first[a] * axes_[a].phases;
      size[a] = lesser(outputs(a), job_.axes[a].out - first[a]);
    }
    for (int64_t d = 0; d < size[0]; ++d) {
      for (int64_t h = 0; h < size[1]; ++h)
        task.write(block, job_.target_voxel(first[0] + d, first[1] + h, first[2]), size[2],
                   output + (d * outputs(1) + h) * outputs(2) * kVoxel);
    }
  }

  struct Phase {
    Range terms;
    int64_t output;
  };

  const ConvJob& job_;
  const int64_t term_count_;
  const bool has_planes_;  // a patch of the input is [channel][voxel], not [block][voxel][16]
  Axis axes_[3];
  Patches patches_;
  Phase phases_[8];
  int64_t first_term_[27];  // of each tap
  int64_t* terms_;          // where each lies in a patch, from a place's first input
  float* weights_;          // [target block][term][16]
};

}  // namespace

void run(Context& context, const ConvJob& job) { Convolution(context, job).run(context); }

}  // namespace volops::VOLOPS_ISA::conv::direct
