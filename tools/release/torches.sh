#!/usr/bin/env bash
# Runs the tests on the wheel in dist/, outside the checkout.
# The arguments are the usual environment, and then others with fewer libraries and another torch.
set -euo pipefail
root=$(git rev-parse --show-toplevel)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
cp -r "$root"/{tests,tools,devkit,benchmarks,examples,docs,README.md,pyproject.toml} .
"$1/bin/python" -m pip install --quiet --no-deps --target wheel "$root"/dist/*linux*.whl
export PYTHONPATH=$work/wheel VOLOPS_HOST_LIBRARY=$root/build/host/libvolops_cuda_host.so

run_tests() {
  "$1/bin/python" -m pytest --numprocesses 2 --dist worksteal \
    --ignore tests/test_layout.py --ignore tests/test_build.py
}

lacking="monai.*|nnunetv2|totalsegmentator.*|joblib|matplotlib|dask_image.*|nibabel|nilearn|zarr|skimage.*|SimpleITK"
for env in "${@:2}"; do
  VOLOPS_TEST_WITHOUT=$lacking run_tests "$env"
done
run_tests "$1"
