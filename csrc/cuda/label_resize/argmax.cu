// The argmax of resized logits for any job: a thread takes one output.
#include "cuda/label_resize/one_argmax.h"

namespace volops::cuda::label_resize::argmax {
namespace {

template <class T>
struct ChooseOne {
  ArgmaxJob job;
  AnyGrid grid;

  VOLOPS_HD void operator()(int64_t thread) const {
    Offsets{job.target.data, job.label_bytes}.set(thread, class_at<T>(job, grid(thread)));
  }
};

}  // namespace

void run(Context& context, const ArgmaxJob& job) {
  with_float(job.dtype, [&](auto value) {
    launch(context, job.target.numel(), ChooseOne<decltype(value)>{job, {job.target, false}});
  });
}

}  // namespace volops::cuda::label_resize::argmax
