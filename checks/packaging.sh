#!/usr/bin/env bash
# Installs the committed tree in each way that users do, and runs it outside the checkout.
# Also rehearses `make gpu-check` there.
# Arguments: environments with a CPU-only torch, a CUDA torch of another version, and the oldest torch.
set -euo pipefail
cpu_python=$1/bin/python
cuda_python=$2/bin/python
oldest_python=$3/bin/python
root=$(git rev-parse --show-toplevel)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
export TORCH_CUDA_ARCH_LIST=9.0

install_and_run() {
  local python=$1 target=$2
  shift 2
  "$python" -m pip install --quiet --no-deps --target "$target" "$@"
  PYTHONPATH=$target "$target/bin/volops" run "$target/bin/volops" check
}

git clone --quiet "$root" source
VOLOPS_CUDA=1 "$cuda_python" -m pip wheel --quiet --no-build-isolation --no-deps -w dist ./source
"$cpu_python" -m build --sdist --no-isolation --outdir dist source >/dev/null

install_and_run "$cpu_python" from-wheel dist/*.whl
install_and_run "$cpu_python" from-sdist --no-build-isolation dist/*.tar.gz
VOLOPS_CUDA=0 install_and_run "$cpu_python" from-git "git+file://$root"

make -C source gpu-check DEVICE=cpu PYTHON="$cuda_python" ARGS="--filter avg-down"

cp -r source/{tests,devkit,benchmarks,examples,docs,README.md,pyproject.toml} .
export PYTHONPATH=$work/from-wheel VOLOPS_HOST_LIBRARY=$root/build/host/libvolops_cuda_host.so
source_only="--ignore tests/test_layout.py --ignore tests/test_build.py"
for python in "$oldest_python" "$cuda_python"; do
  VOLOPS_TEST_WITHOUT="monai.*|nnunetv2|totalsegmentator.*|joblib|matplotlib|dask_image.*|nibabel|nilearn|zarr|skimage.*|SimpleITK" \
    "$python" -m pytest --numprocesses 2 --dist worksteal $source_only
done
"$cpu_python" -m pytest --numprocesses 2 --dist worksteal $source_only
