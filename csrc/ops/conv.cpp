// The ops behind networks. torch_volops/_torch/networks/ says how they are put together.
//
// A feature map is a list of tensors that follow each other along C. Each is an ordinary
// (N, C, D, H, W), or has blocks of 16 channels as (N * blocks, D, H, W * 16). An activation is
// (5, N, C) in float64, with the coefficients in the order of Activation. Both ops return the mean
// and the variance of each channel of the target before any activation, as (2, N, C) in float64.
#include "ops/registry.h"
#include "ops/results.h"

namespace volops {
namespace {

using Tensors = std::vector<Tensor>;

bool has_blocks(const Tensor& tensor) { return tensor.dims == 4; }

Triple size_of(const Tensor& tensor) {
  VOLOPS_CHECK(tensor.dims >= 4 && tensor.dtype == kFloat32 && numel_of(tensor) > 0,
               "features must be float32 of four or five dimensions, and not empty, got shape ",
               sizes_of(tensor));
  const int64_t* const size = tensor.size + tensor.dims - 3;
  return {size[0], size[1], has_blocks(tensor) ? size[2] / kBlockChannels : size[2]};
}

class BlockList {
 public:
  BlockList(int64_t samples, const Triple& size) : size_(size), samples_(samples) {}

  // The blocks of a tensor, or with none, those of a target that is only measured. An ordinary
  // tensor may be cut into pieces, each of which starts a block.
  void append(const Tensor* tensor, int64_t channels, const Ints& pieces = {}) {
    VOLOPS_CHECK(channels >= 1 && channels <= kLargestArgument, "channels must be from 1 to ",
                 kLargestArgument, ", got ", channels);
    if (tensor) check(*tensor, channels);
    const int64_t voxels = size_[0] * size_[1] * size_[2];
    ChannelBlock block{{}, nullptr, 0, 0, true, 1, kBlockChannels};
    int64_t sample_stride = ceil_div<int64_t>(channels, kBlockChannels) * kBlockChannels * voxels;
    int64_t block_stride = voxels;  // for each channel before it
    if (tensor && !has_blocks(*tensor)) {
      const bool is_planar = is_dense(*tensor, false);
      block.is_padded = false;
      block.channel_stride = block_stride = is_planar ? voxels : 1;
      block.voxel_stride = is_planar ? 1 : channels;
      sample_stride = channels * voxels;
    }
    int64_t c = 0;
    for (int64_t left : pieces.empty() || (tensor && block.is_padded) ? Ints{channels} : pieces) {
      for (; left > 0; left -= block.channels, c += block.channels) {
        block.first_channel = channels_ + c;
        block.channels = lesser<int64_t>(kBlockChannels, left);
        for (int64_t n = 0; n < samples(); ++n) {
          if (tensor)
            block.data = elements_of<float>(*tensor) + n * sample_stride + c * block_stride;
          samples_[n].push_back(block);
        }
      }
    }
    channels_ += channels;
  }

  // Without an activation, the values are taken as they are.
  Features features(const std::optional<Tensor>& activation) {
    VOLOPS_CHECK(!activation || (activation->dtype == kFloat64 &&
                                 sizes_of(*activation) ==
                                     Ints{Activation::kCoefficients, samples(), channels_}),
                 "an activation must be float64 of shape [5, ", samples(), ", ", channels_, "]");
    for (int64_t n = 0; n < samples(); ++n) {
      for (ChannelBlock block : samples_[n]) {
        Activation& own = block.activation;
        for (int c = 0; c < block.channels; ++c) {
          const auto coefficient = [&](int k, float neutral) {
            if (!activation) return neutral;
            const int64_t* const stride = activation->stride;
            return float(elements_of<double>(*activation)[k * stride[0] + n * stride[1] +
                                                          (block.first_channel + c) * stride[2]]);
          };
          own.scale[c] = coefficient(0, 1);
          own.shift[c] = coefficient(1, 0);
          own.below[c] = coefficient(2, 1);
          own.above[c] = coefficient(3, 1);
          own.offset[c] = coefficient(4, 0);
        }
        all_.push_back(block);
      }
    }
    return {all_.data(), int64_t(samples_[0].size())};
  }

  int64_t samples() const { return samples_.size(); }
  View view() const {
    return View::dense(nullptr, {samples(), channels_, size_[0], size_[1], size_[2]}, true);
  }

 private:
  void check(const Tensor& tensor, int64_t channels) const {
    const auto [d, h, w] = size_;
    const Ints shape = has_blocks(tensor)
                           ? Ints{samples() * ceil_div<int64_t>(channels, kBlockChannels), d, h,
                                  w * kBlockChannels}
                           : Ints{samples(), channels, d, h, w};
    VOLOPS_CHECK(size_of(tensor) == size_ && sizes_of(tensor) == shape, "features must have shape ",
                 shape, ", got ", sizes_of(tensor));
    const bool is_aligned = reinterpret_cast<uintptr_t>(tensor.data) % alignof(Activation) == 0;
    VOLOPS_CHECK(has_blocks(tensor) ? is_dense(tensor, false) && is_aligned
                                    : is_dense(tensor, false) || is_dense(tensor, true),
                 "features must be dense, and their blocks aligned");
  }

  Triple size_;
  int64_t channels_ = 0;
  std::vector<std::vector<ChannelBlock>> samples_;
  std::vector<ChannelBlock> all_;
};

BlockList blocks_of(const Tensors& sources, const Ints& channels) {
  VOLOPS_CHECK(network_kernels, "networks need a processor with AVX2 and FMA, or with NEON");
  VOLOPS_CHECK(sources.size() == channels.size() && channels[0] >= 1,
               "channels must have a positive value for each source, got ", channels);
  const Tensor& first = sources[0];
  const Triple size = size_of(first);
  const int64_t blocks = has_blocks(first) ? (channels[0] - 1) / kBlockChannels + 1 : 1;
  BlockList list(first.size[0] / blocks, size);
  for (size_t i = 0; i < sources.size(); ++i) list.append(&sources[i], channels[i]);
  return list;
}

Tensor allocate_moments(const Call& call, const View& target) {
  return call.allocate_shape({2, target.size[N], target.size[C]}, kFloat64);
}

// `weight` is (outputs, inputs, taps). A target with blocks keeps its activation pending.
Tensor convolve(const Tensors& sources, const Ints& channels,
                const std::optional<Tensor>& activation, const Tensor& weight, const Ints& taps,
                const Ints& stride, const Ints& padding, bool transposed, const Tensor& target,
                const std::optional<Tensor>& target_activation,
                const std::optional<Tensor>& spare) {
  BlockList from = blocks_of(sources, channels), to(from.samples(), size_of(target));
  Call call("sources", sources[0]);
  if (spare) call.lend(*spare);
  VOLOPS_CHECK(weight.dims == 3 && weight.dtype == kFloat32,
               "weight must be float32 of three dimensions, got shape ", sizes_of(weight));
  to.append(&target, weight.size[0]);
  const Tensor moments = allocate_moments(call, to.view());
  ConvJob job{{{kFloat32, true, from.view(), to.view()},
               from.features(activation),
               to.features(target_activation),
               elements_of<double>(moments)},
              {},
              transposed,
              elements_of<float>(weight),
              {weight.stride[0], weight.stride[1], weight.stride[2]}};
  for (int a = 0; a < 3; ++a) {
    job.axes[a] = {job.source.size[D + a], job.target.size[D + a],
                   per_axis("taps", taps, 1, ConvAxis::kMostTaps)[a],
                   per_axis("stride", stride, 1, ConvAxis::kLongestStride)[a],
                   per_axis("padding", padding, 0, kLargestArgument)[a]};
  }
  VOLOPS_CHECK(weight.size[1] == job.source.size[C] && weight.size[2] == job.taps(),
               "weight must have ", job.source.size[C], " inputs and ", job.taps(),
               " taps, got shape ", sizes_of(weight));
  call.run(network_kernels->conv, job);
  return moments;
}

// The sources are `terms` feature maps, one after the other. Several terms, or a target with
// blocks, need blocks that are all full but a term's last. With no target, only the moments are
// made.
Tensor add(const Tensors& sources, const Ints& channels, const std::optional<Tensor>& activation,
           int64_t terms, const std::optional<Tensor>& target,
           const std::optional<Tensor>& target_activation) {
  BlockList from = blocks_of(sources, channels), to(from.samples(), size_of(sources[0]));
  Call call("sources", sources[0]);
  VOLOPS_CHECK(terms >= 1 && from.view().size[C] % terms == 0,
               "terms must divide the number of channels, got ", terms);
  to.append(target ? &*target : nullptr, from.view().size[C] / terms,
            terms == 1 ? channels : Ints{});
  const Tensor moments = allocate_moments(call, to.view());
  const NetworkJob job{{kFloat32, true, from.view(), to.view()},
                       from.features(activation),
                       to.features(target_activation),
                       elements_of<double>(moments)};
  for (int64_t i = 0; i < job.sources.count; ++i) {
    VOLOPS_CHECK(job.sources.at(0, i).channels == job.targets.at(0, i % job.targets.count).channels,
                 "the blocks of each term must be those of the target, got channels ", channels);
  }
  call.run(network_kernels->sum, job);
  return moments;
}

// Memory on huge pages, whatever torch's allocator has been told.
Tensor allocate_floats(const Tensor& like, const Ints& shape, bool channels_last) {
  VOLOPS_CHECK(shape.size() <= Tensor::kMostDims &&
                   std::all_of(shape.begin(), shape.end(), [](int64_t n) { return n >= 0; }),
               "shape must have up to five sizes, none negative, got ", shape);
  Tensor volume = like;
  volume.dims = 5;
  return Call("like", volume, channels_last).allocate_shape(shape, kFloat32);
}

}  // namespace

void add_conv_ops(Registry& ops) {
  const std::string features = "(Tensor[] sources, int[] channels, Tensor? activation, ";
  ops.add<&convolve>(
      "_convolve_features",
      features +
          "Tensor weight, int[] taps, int[] stride, int[] padding, bool transposed, "
          "Tensor(a!) target, Tensor? target_activation, Tensor(b!)? spare) -> Tensor");
  ops.add<&add>("_add_features",
                features + "int terms, Tensor(a!)? target, Tensor? target_activation) -> Tensor");
  ops.add<&allocate_floats>("_allocate_floats",
                            "(Tensor like, int[] shape, bool channels_last) -> Tensor");
}

}  // namespace volops
