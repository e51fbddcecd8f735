// Checks that this library's code runs on a device. It calls the CUDA runtime, so nvcc alone builds
// it.
#include "cuda/common/launch.h"

namespace volops::cuda {
namespace {

constexpr int kAnswer = 0x766f6c;
__device__ int answer;
__global__ void write_answer(int value) { answer = value; }

cudaError_t ask(int device, bool& asked, int& heard) {
  int devices;
  if (const cudaError_t error = cudaGetDeviceCount(&devices)) return error;
  const cudaStream_t stream = current_stream(device);
  cudaStreamCaptureStatus capture;
  if (const cudaError_t error = cudaStreamIsCapturing(stream, &capture)) return error;
  if (capture != cudaStreamCaptureStatusNone) return cudaSuccess;
  asked = true;
  write_answer<<<1, 1, 0, stream>>>(kAnswer);
  if (const cudaError_t error = cudaGetLastError()) return error;
  if (const cudaError_t error =
          cudaMemcpyFromSymbolAsync(&heard, answer, sizeof(int), 0, cudaMemcpyDeviceToHost, stream))
    return error;
  return cudaStreamSynchronize(stream);
}

}  // namespace

// Returns null if the device works, "" if a graph capture postpones the question, or else the
// fault.
VOLOPS_EXPORT const char* volops_cuda_probe(int device) {
  bool asked = false;
  int heard = 0;
  if (const cudaError_t error = ask(device, asked, heard)) return cudaGetErrorString(error);
  return !asked ? "" : heard == kAnswer ? nullptr : "a test kernel gave a wrong result";
}

}  // namespace volops::cuda
